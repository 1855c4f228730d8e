// Talking to Athlete. The token stays in this origin's storage, which no other port can read.

import { tr } from "./words.js";

export class Refusal extends Error {} // as opposed to a request that may never have arrived

export const token = {
  get: () => localStorage.getItem("token") ?? "",
  set: (value) => localStorage.setItem("token", value.replace(/^.*token=|[^\w-]/g, "")),
};

async function request(method, path, query = {}, body = null) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const headers = { Authorization: `Bearer ${token.get()}` };
  const response = await fetch(`/api/${path}?${search}`, { method, headers, body }).catch(() => {
    throw new Error(tr("Athlete cannot be reached."));
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("refused"));
  const { error } = await response.json().catch(() => ({}));
  if (error) throw new Refusal(error);
  throw new Error(tr("The server answered {status}.", { status: response.status }));
}

export const get = async (path, query) => (await request("GET", path, query)).json();
export const post = async (path, query, body) => (await request("POST", path, query, body)).json();

// The type is ours to choose, so whatever the file holds, its address never opens as a page.
export async function fileAddress(path, type = "application/octet-stream", query = {}) {
  const blob = await (await request("GET", path, query)).blob();
  return URL.createObjectURL(new Blob([blob], { type }));
}

export async function download(name, path, query) {
  const href = await fileAddress(path, undefined, query);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Calls onNews with each push, and onLost when the line drops, until the result is called.
export function listen(onNews, onLost) {
  let socket, timer;
  let failures = 0;
  const connect = () => {
    clearTimeout(timer);
    if (socket) socket.onclose = socket.onmessage = null;
    socket?.close();
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/live`, [
      "athlete",
      token.get(),
    ]);
    socket.onmessage = ({ data }) => {
      failures = 0;
      onNews(JSON.parse(data));
    };
    socket.onclose = () => {
      timer = setTimeout(connect, Math.min(250 * 2 ** failures++, 5000));
      onLost();
    };
  };
  // A phone that has slept may hold a socket that is dead and has not said so.
  document.onvisibilitychange = window.ononline = () => document.hidden || connect();
  connect();
  return () => {
    clearTimeout(timer);
    socket.onclose = document.onvisibilitychange = window.ononline = null;
    socket.close();
  };
}
