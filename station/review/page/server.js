// Requests to jamwatch review. Their paths are relative, and so carry the address's token.

const PATIENCE_MS = 120e3;

export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { signal: AbortSignal.timeout(PATIENCE_MS), ...(body && post) }).catch(() => {
    throw new Error("jamwatch review has stopped, so this page is out of date. Start it again, and open the address that it prints.");
  });
  const answer = await response.json().catch(() => ({ detail: "jamwatch review has failed: its terminal says why" }));
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}
