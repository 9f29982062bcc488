// Sends each form without leaving the page, so that a refusal keeps what was typed, and asks the server's question.
const dialog = document.getElementById("confirm");
// Longer than a double click, so that its second half cannot land on the button that confirms.
const ARMING_MS = 700;
const NO_ANSWER = "The console did not answer, so this is not confirmed. Look at the page in another tab before you try again.";
let sending = false;

async function send(form, fields) {
  try {
    // A field named "action" hides form.action.
    const reply = await fetch(form.getAttribute("action"), { method: "POST", body: fields, headers: { Accept: "application/json" } });
    return { ...(await reply.json()), isRefusal: reply.status < 500 };
  } catch {
    return { problem: NO_ANSWER };
  }
}

// The focus starts on the way back, because a name typed by mistake may end in a space or in Enter.
function isConfirmed({ question, button }) {
  const yes = dialog.querySelector("[value=yes]");
  dialog.querySelector("p").textContent = question;
  yes.firstElementChild.textContent = button;
  yes.disabled = true;
  const arming = setTimeout(() => (yes.disabled = false), ARMING_MS);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      clearTimeout(arming);
      resolve(dialog.returnValue === "yes");
    };
  });
}

function showProblem(form, { problem, isRefusal }) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad problem", textContent: problem });
  notice.setAttribute("role", "alert");
  form.prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
  // The ledger repeats its answer to a form that it has seen. After a refusal the next try is a new one; after silence it is not.
  if (isRefusal) form.elements.nonce.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
}

async function submit(form, button) {
  const fields = new URLSearchParams(new FormData(form, button));
  let answer = await send(form, fields);
  // If what would happen has changed by the time of the yes, the server asks again.
  while (answer.question) {
    if (!(await isConfirmed(answer))) return false;
    fields.set("ask", answer.ask);
    answer = await send(form, fields);
  }
  document.querySelectorAll(".problem, #notice").forEach((old) => old.remove());
  if (answer.go) {
    const isHere = new URL(answer.go, location).href.split("#")[0] === location.href.split("#")[0];
    if (isHere) history.scrollRestoration = "manual", location.reload();
    else location.assign(answer.go);
    return true;
  }
  showProblem(form, answer);
  return false;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.elements.nonce) return;
  event.preventDefault();
  if (sending) return;
  sending = true;
  form.setAttribute("aria-busy", "true");
  sending = await submit(form, event.submitter);
  form.removeAttribute("aria-busy");
});

// The Back button may restore a page that was left while it was sending.
addEventListener("pageshow", () => (sending = false));

dialog?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (!event.repeat) dialog.close("yes");
});

// The button that approves says what the field holds.
document.addEventListener("input", ({ target }) => {
  const label = target.name === "amount" && target.form.querySelector("[data-amount]");
  if (!label) return;
  label.dataset.whole ??= label.textContent;
  const isWhole = target.value === target.defaultValue;
  label.textContent = isWhole ? label.dataset.whole : `${target.value.slice(0, 16)} ${label.dataset.amount}`;
});
