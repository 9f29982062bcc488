// Keyboard shortcuts. An element with data-key is clicked, or focused if it is a field.
// No key decides anything: a button that does only opens the question that forms.js asks.
const toggle = document.getElementById("shortcuts");
const rows = [...document.querySelectorAll("[data-row]")];

// On a phone the navigation is one row that scrolls.
document.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

if (toggle) {
  toggle.checked = localStorage.getItem("shortcuts") !== "off";
  toggle.addEventListener("change", () => localStorage.setItem("shortcuts", toggle.checked ? "on" : "off"));
  if (toggle.checked) rows[0]?.focus({ preventScroll: true });
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox]), select, textarea, .answer, dialog");
  if (typing && event.key === "Escape" && !typing.matches("dialog")) event.target.blur();
  // A key that is held down must not act on whatever page comes next.
  const moving = event.key === "j" || event.key === "k";
  if (!toggle?.checked || typing || event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !moving)) return;

  const target = moving
    ? rows[rows.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1)]
    : [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (!moving && !target.matches("input, textarea")) return target.click();
  target.focus();
  target.select?.();
});
