// MLflow shows this page in a sandbox, where no link can be followed, even to a part of the page itself.
if (location.protocol === "blob:") {
  document.body.classList.add("framed");
  document.querySelector("nav").addEventListener("click", (event) => {
    event.preventDefault();
    if (event.target.hash) document.querySelector(event.target.hash).scrollIntoView();
  });
}

// A phone shows no scroll bars, so a table or a tree that is wider than its box says so.
function updateScrollHint(box) {
  const isTooWide = box.scrollWidth > box.clientWidth + 1;
  const hint = box.parentElement.querySelector(".scroll-hint");
  if (!isTooWide) hint?.remove();
  else if (!hint) box.insertAdjacentHTML("beforebegin", '<span class="scroll-hint">↔ Scroll sideways for more.</span>');
}

function centreMarkedWord(box) {
  const mark = box.querySelector("mark");
  if (!mark) return;
  const centreOf = (node) => node.getBoundingClientRect().left + node.offsetWidth / 2;
  box.scrollLeft += centreOf(mark) - centreOf(box);
}

// Measuring the hundreds of trees in closed rows would be slow, so a box waits until it comes into view.
const scrollBoxes = new IntersectionObserver((entries) => {
  for (const {target} of entries.filter((entry) => entry.isIntersecting)) {
    scrollBoxes.unobserve(target);
    centreMarkedWord(target);
    new ResizeObserver(() => updateScrollHint(target)).observe(target);
  }
}, {rootMargin: "100% 0px"});
for (const box of document.querySelectorAll(".scrolls")) scrollBoxes.observe(box);
