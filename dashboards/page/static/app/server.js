// Calls the server, and turns whatever goes wrong into a sentence for the user.

import {change} from "./state.js";

const MAX_BYTES = 4 * 2 ** 20;
export const MAX_WORDS = 1000;

let token = "";

// Thrown when a reply comes from another version of a model than the page has listed.
export class Swapped extends Error {
  message = "The server's model is changing. Try again shortly.";
}

export const useToken = (typed) => token = typed.trim();
export const hasToken = () => Boolean(token);

async function refusalOf(response) {
  if (response.status === 401) return token ? "That token was refused." : "This server needs a token.";
  const {detail} = await response.json().catch(() => ({}));
  const cause = response.status === 503 ? "it is busy, or is starting or stopping." : "it gave no reason.";
  return `The server answered ${response.status}: ${detail ?? cause}`;
}

async function send(path, signal, body) {
  const bytes = body && new Blob([JSON.stringify(body)]);
  if (bytes?.size > MAX_BYTES) throw new Error("The text is over the server's limit of 4 MiB. Parse it in parts.");
  const headers = token ? {Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`} : {};
  const response = await fetch(path, {method: body ? "POST" : "GET", headers, body: bytes, signal}).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  change({needsToken: response.status === 401});
  if (!response.ok) throw new Error(await refusalOf(response));
  return response;
}

export const listModels = async (signal) => (await send("v1/models", signal)).json();
export const addressOf = ({domain, alias}) => ({domain, ...alias && {alias}});

// The reply of the model on this card: to a POST if there is a `body`.
export async function ask(card, path, signal, body) {
  const address = addressOf(card), query = body ? "" : `?${new URLSearchParams(address)}`;
  const response = await send(path + query, signal, body && {...address, ...body});
  if (decodeURIComponent(response.headers.get("X-Arcsweep-Model")) !== card.model) throw new Swapped();
  return body?.format === "conllu" ? response.text() : response.json();
}

// The words of each sentence, with ids and heads as in CoNLL-U.
export async function parseTokens({card, mapper}, signal, tokens, keep) {
  const {sentences} = await ask(card, "v1/parse", signal, {tokens, keep, mapper, unseen: true});
  return sentences.map(({words}) => words.map((word) => ({...word, id: String(word.id), head: String(word.head)})));
}
