// MLflow shows this page in a sandbox, where no link can be followed, even to a part of the page itself.
if (location.protocol === "blob:") {
  document.body.classList.add("framed");
  document.querySelector("nav").addEventListener("click", (event) => {
    event.preventDefault();
    if (event.target.hash) document.querySelector(event.target.hash).scrollIntoView();
  });
}
