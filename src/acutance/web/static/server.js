// Calls to the server. Failures become errors whose message can be shown as it is.

const BUSY = 503;

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

export const pictureUrl = (id, part = "") => `api/page/pictures/${id}${part}`;

export async function call(method, url, body, signal) {
  const request = { method, signal, body };
  if (body && !(body instanceof FormData)) {
    request.body = JSON.stringify(body);
    request.headers = { "content-type": "application/json" };
  }
  for (;;) {
    const response = await fetch(url, request).catch((error) => {
      throw signal?.aborted ? error : new Error("Acutance does not answer. Is it still running?");
    });
    if (response.ok) return response;
    if (response.status !== BUSY) {
      const { detail } = await response.json().catch(() => ({}));
      throw new Error(detail ?? "Something went wrong on the server.");
    }
    await pause(500);
  }
}

export async function bitmap(url, body, signal) {
  return createImageBitmap(await (await call("POST", url, body, signal)).blob());
}
