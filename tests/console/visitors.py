"""People at the console, with a browser or with plain HTTP."""

import html
import re
import secrets
from urllib.parse import urlsplit

import httpx2
from playwright.async_api import expect

from ledger.tokens import Session
from refund_ledger.runtime.enrolment import sign_in_link
from tests.support.documents import proposal

PATIENCE_MS = 20_000
expect.set_options(timeout=PATIENCE_MS)


class Site:
    def __init__(self, url, shop, stack):
        self.url, self.shop, self._stack = url, shop, stack

    def link(self, name="admin", role=None):
        return sign_in_link(self.url, self.shop.key(name, role))

    def stranger(self):
        # Plain HTTP on loopback: loading certificates would take longer than most tests.
        return self._stack.enter_context(
            Visitor(base_url=f"{self.url}/console", timeout=30, trust_env=False, verify=False)
        )

    def sign_in(self, name="admin", role=None):
        visitor = self.stranger()
        assert visitor.get(self.link(name, role)).status_code == 303
        return visitor


class Visitor(httpx2.Client):
    @property
    def is_signed_in(self):
        return self.get("/queues/review").status_code == 200

    def form(self, **fields):
        csrf = re.search(r'name="csrf" value="(.*?)"', self.get("/queues/review").text)[1]
        return {"csrf": csrf, "nonce": secrets.token_hex(8)} | fields

    def submit(self, path, **fields):
        """As if the form had been confirmed."""
        return self.post(path, data=self.form(**fields), follow_redirects=True)

    def decide(self, verdict, action, **fields):
        return said(
            self.submit(f"/refunds/{verdict.refund_id}", action=action, shown=verdict.amount, **fields)
        )


def markup(name):
    return f'"><img src=x onerror=alert(1)><script>alert(2)</script><em>{name}</em>'


def said(response):
    """The page's notice or error."""
    return html.unescape(re.search(r'role="(?:alert|status)">(.*?)</p>', response.text, re.DOTALL)[1])


def listed(response):
    """The ids of the refunds or cases in the page's table."""
    return re.findall(r'data-row href="/console/\w+/(\w+)["?]', response.text)


def asked(shop, order_id="1001", lines="b", order=None, propose=None, **changes):
    """An order of a customer of its own, and the verdict on it. By default, 70.00 awaits review."""
    customer_id = changes.pop("customer_id", f"customer-{order_id}")
    shop.add_order(order_id, customer_id, **order or {})
    return (propose or shop.propose)(proposal(lines, f"ask-{order_id}", order_id, customer_id, **changes))


def handed_off(shop, order_id="1001", **words):
    shop.add_order(order_id, f"customer-{order_id}")
    session = Session(customer_id=f"customer-{order_id}", conversation_id="chat")
    return shop.ledger.guardrails.hand_off(session, "safety", order_id, **words)


class Browser:
    def __init__(self, chromium):
        self._chromium = chromium
        self.problems = []
        self.expects_outages = False
        self.other_hosts = []

    async def open(self, link):
        """A tab with cookies of its own."""
        origin = "{0.scheme}://{0.netloc}".format(urlsplit(link))
        page = await self._chromium.new_page(base_url=f"{origin}/console/")
        page.set_default_timeout(PATIENCE_MS)

        def logged(message):
            # Chromium logs a page's own 4xx status, which is how the console refuses.
            is_status = "status of 4" in message.text or (self.expects_outages and "of 503" in message.text)
            is_refusal = is_status and "/static/" not in message.location["url"]
            if message.type == "error" and not is_refusal:
                self.problems.append(message.text)

        def requested(request):
            if not request.url.startswith(tuple(f"{host}/" for host in (origin, *self.other_hosts))):
                self.problems.append(request.url)

        page.on("console", logged)  # A breach of the content security policy is logged as an error.
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", requested)
        await page.goto(link)
        return page


async def attempt(page, button, fields=None):
    """Fills fields by their labels, and presses the button."""
    for label, text in (fields or {}).items():
        await page.get_by_label(label).fill(text)
    await page.get_by_role("button", name=button).click()


async def press(page, button, fields=None):
    """The same, for a form that asks no question. It waits for the page that answers."""
    async with page.expect_navigation():
        await attempt(page, button, fields)


async def confirm(page, question=""):
    """Says yes to the dialog, which must ask `question`, and waits for the next page or a refusal."""
    dialog = page.get_by_role("dialog")
    await expect(dialog).to_contain_text(question)
    await page.evaluate("document.querySelector('.problem')?.remove(); document.body.dataset.old = 'yes'")
    await page.keyboard.press("Control+Enter")
    await page.locator("body:not([data-old]) main, .problem").first.wait_for()
    await page.wait_for_load_state()


async def decide(page, button, question="", fields=None):
    await attempt(page, button, fields)
    await confirm(page, question)


async def show(page, verdict):
    await page.goto(f"refunds/{verdict.refund_id}")


async def key(page, name):
    """Presses a key that leads to another page."""
    async with page.expect_navigation():
        await page.keyboard.press(name)


async def told(page, text):
    await expect(page.locator("p[role=status], p[role=alert]")).to_contain_text(text)
