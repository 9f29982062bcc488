// Mints a session for a customer, proposes a refund of one damaged item, and prints the verdict.
// It needs Node 20 and no library.
//
//   refund-ledger hosts export shop --format jwk --private --output ~/shop.jwk
//   npm install && npm run build
//   node dist/refund.mjs http://127.0.0.1:8000 ~/shop.jwk ann 1001 mug

import { createPrivateKey, randomUUID, sign, type JsonWebKey } from "node:crypto";
import { readFileSync } from "node:fs";

/** What `hosts export --format jwk --private` writes. */
type HostKey = JsonWebKey & { kid: string; ledger_id: string };

/** What your application vouches for. None of it may come from the model. */
interface Session {
  customer_id: string;
  conversation_id: string;
  evidence?: { kind: string; ref: string }[];
}

/** Some of a verdict's fields. Amounts are in minor units, and only `message` is for the customer. */
interface Verdict {
  refund_id: string | null;
  tier: "auto" | "review" | "block";
  status: string;
  amount: number;
  currency: string | null;
  message: string;
}

const LIFETIME_SECONDS = 30 * 60;

function signToken(key: HostKey, typ: string, claims: object = {}): string {
  const exp = Math.floor(Date.now() / 1000) + LIFETIME_SECONDS;
  const header = { alg: "EdDSA", typ };
  const payload = { iss: key.kid, aud: key.ledger_id, jti: randomUUID(), exp, ...claims };
  const text = [header, payload].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  const signature = sign(null, Buffer.from(text), createPrivateKey({ key, format: "jwk" }));
  return `${text}.${signature.toString("base64url")}`;
}

const mintSession = (key: HostKey, session: Session) => signToken(key, "refund-session+jwt", { session });
const hostToken = (key: HostKey) => signToken(key, "refund-host+jwt");

async function propose(url: string, key: HostKey, proposal: object): Promise<Verdict> {
  const reply = await fetch(`${url}/v1/refunds`, {
    method: "POST",
    headers: { Authorization: `Bearer ${hostToken(key)}`, "Content-Type": "application/json" },
    body: JSON.stringify(proposal),
    signal: AbortSignal.timeout(30_000),
  });
  if (!reply.ok) throw new Error(`The ledger answered ${reply.status}: ${await reply.text()}`);
  return (await reply.json()) as Verdict;
}

const [url, keyFile, customerId, orderId, lineId] = process.argv.slice(2);
if (!lineId) {
  console.error("Usage: node refund.mjs URL KEY_FILE CUSTOMER_ID ORDER_ID LINE_ID");
  process.exit(2);
}

const key = JSON.parse(readFileSync(keyFile, "utf8")) as HostKey;
const session = mintSession(key, {
  customer_id: customerId,
  conversation_id: "chat-7",
  evidence: [{ kind: "photo", ref: "https://example.com/damage.jpg" }],
});
const verdict = await propose(url, key, {
  // The same id gets the same refund, so running this twice pays once.
  request_id: `chat-7-${lineId}`,
  order_id: orderId,
  customer_id: customerId,
  reason: "damaged",
  items: [{ line_id: lineId, quantity: 1 }],
  session,
});
console.log(JSON.stringify(verdict, null, 2));
