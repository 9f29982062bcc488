// Tests a draft without leaving the page, so that no failure can lose its text.
const draft = document.getElementById("draft");
const source = draft.elements.source;

// A report is a page, and a refusal is JSON.
async function testDraft() {
  try {
    const body = new URLSearchParams(new FormData(draft));
    const reply = await fetch(draft.action, { method: "POST", body, headers: { Accept: "application/json" } });
    if (reply.status === 413) return { problem: "The draft is too long to test here. Use `refund-ledger policy backtest`." };
    if (!reply.ok) return await reply.json();
    return { report: new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("report") };
  } catch {
    return {};
  }
}

draft.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (source.readOnly) return;
  // Or the report could be of an older text than the one beside it.
  source.readOnly = true;
  draft.setAttribute("aria-busy", "true");
  const { report, problem = "The console did not answer. Your draft is still here." } = await testDraft();
  source.readOnly = false;
  draft.removeAttribute("aria-busy");
  document.querySelectorAll(".problem").forEach((old) => old.remove());
  if (!report) {
    const notice = Object.assign(document.createElement("p"), { className: "notice bad problem", role: "alert", textContent: problem });
    source.after(notice);
    return notice.scrollIntoView({ block: "nearest" });
  }
  document.getElementById("report").replaceWith(report);
  report.focus({ preventScroll: true });
  report.firstElementChild.nextElementSibling.scrollIntoView({ block: "nearest" });
});

source.addEventListener("input", () => {
  document.getElementById("report").classList.add("edited");
  document.getElementById("publish")?.remove();
});

addEventListener("beforeunload", (event) => {
  const isPublishing = document.querySelector("#publish [aria-busy]");
  if (source.value !== source.defaultValue && !isPublishing) event.preventDefault();
});
