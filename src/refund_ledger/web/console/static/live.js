// While a page has an element with an id and data-live, that element is fetched again and replaced.
const EVERY_MS = 2000;
const live = () => [...document.querySelectorAll("[id][data-live]")];
const shown = new Map();

// The nonce differs each time, and is no news.
const withoutNonces = (element) => element.outerHTML.replace(/name="nonce" value="[^"]*"/g, "");

function isInUse(element) {
  const isTyped = (field) => field.type !== "hidden" && field.value !== field.defaultValue;
  return element.querySelector("[aria-busy]") || [...element.querySelectorAll("input:not([type=checkbox], [type=radio]), textarea")].some(isTyped);
}

async function refresh() {
  const reply = await fetch(location.href, { headers: { "X-Console-Refresh": "yes" } });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!live().every((element) => page.getElementById(element.id))) throw new Error("That is another page.");
  for (const element of live()) {
    const fresh = page.getElementById(element.id);
    if (withoutNonces(fresh) === shown.get(element.id) || isInUse(element)) continue;
    shown.set(element.id, withoutNonces(fresh));
    element.replaceWith(fresh);
  }
}

async function follow() {
  if (!document.hidden) {
    const isStale = await refresh().then(() => false, () => true);
    document.getElementById("stale").hidden = !isStale;
  }
  if (live().length) setTimeout(follow, EVERY_MS);
}

live().forEach((element) => shown.set(element.id, withoutNonces(element)));
if (live().length) setTimeout(follow, EVERY_MS / 4);
