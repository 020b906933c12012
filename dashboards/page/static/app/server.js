// Calls the server, and turns whatever goes wrong into a sentence for the user.

import {change} from "./state.js";

// These are the server's limits on a request's body and on a sentence.
const MAX_BYTES = 4 * 2 ** 20;
export const MAX_WORDS = 1000;

let token = "";

// Thrown when a reply comes from another version of a model than the page has listed.
export class ModelSwapped extends Error {
  message = "The server's model is changing. Try again shortly.";
}

// Sends this token with every request from now on, and returns it without the spaces round it.
export function useToken(typed) {
  token = typed.trim();
  return token;
}

export const hasToken = () => Boolean(token);

// A header holds bytes, so the token goes in as UTF-8 with one character for each byte.
function headers() {
  if (!token) return {};
  return {Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`};
}

async function describeRefusal(response) {
  if (response.status === 401) return token ? "That token was refused." : "This server needs a token.";
  const {detail} = await response.json().catch(() => ({}));
  const likelyCause = response.status === 503 ? "it is busy, or is starting or stopping." : "it gave no reason.";
  return `The server answered ${response.status}: ${detail ?? likelyCause}`;
}

// Makes a POST if there is a `body`, and otherwise a GET. Returns the response, or throws if it is a refusal.
async function send(path, signal, body) {
  const request = {method: "GET", headers: headers(), signal};
  if (body) {
    request.method = "POST";
    request.body = new Blob([JSON.stringify(body)]);
    if (request.body.size > MAX_BYTES) {
      throw new Error("The text is over the server's limit of 4 MiB. Parse it in parts.");
    }
  }
  const response = await fetch(path, request).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  change({needsToken: response.status === 401});
  if (!response.ok) throw new Error(await describeRefusal(response));
  return response;
}

export async function listModels(signal) {
  const response = await send("v1/models", signal);
  return response.json();
}

// Returns the fields of a request that choose the model on this card.
export const addressOf = ({domain, alias}) => (alias ? {domain, alias} : {domain});

// Returns the reply of the model on this card. The request is a POST if there is a `body`.
export async function askModel(card, path, signal, body) {
  const address = addressOf(card);
  const response = body
    ? await send(path, signal, {...address, ...body})
    : await send(`${path}?${new URLSearchParams(address)}`, signal);
  if (decodeURIComponent(response.headers.get("X-Arcsweep-Model")) !== card.model) throw new ModelSwapped();
  return body?.format === "conllu" ? response.text() : response.json();
}

// Returns the words of each sentence as one side parses them. Their ids and heads are strings, as in CoNLL-U.
export async function parseTokens({card, mapper}, signal, tokens, keep) {
  const {sentences} = await askModel(card, "v1/parse", signal, {tokens, keep, mapper, unseen: true});
  return sentences.map(({words}) => words.map((word) => ({...word, id: String(word.id), head: String(word.head)})));
}
