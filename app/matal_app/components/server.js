// Requests to the app's own server. A refusal becomes an Error that carries the server's message.

export async function request(url, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(url, options).catch(() => {
    throw new Error("The app's server did not answer. Check that it is running, then try again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.arrayBuffer();
}
