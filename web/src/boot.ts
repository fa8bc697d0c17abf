// The only code that the page holds as text. The rest, and the style, would be most of a small page.

// Debian's TypeScript is older than this class.
declare const DecompressionStream: new (format: "gzip") => TransformStream<Uint8Array, Uint8Array>;

/** The element of the script that boot.ts starts. */
export type Started = HTMLScriptElement & { tables: Uint8Array };

/** For browsers from before 2025. It takes a fifth of a large page's time. */
function slowlyFromBase64(base64: string): Uint8Array {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

async function inflate(base64: string): Promise<Uint8Array> {
  const packed = ((Uint8Array as { fromBase64?: typeof slowlyFromBase64 }).fromBase64 ?? slowlyFromBase64)(
    base64,
  );
  const stream = new Response(packed).body!.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** The style and the code each end in a zero byte. What data.ts unpacks follows them. */
function start(bytes: Uint8Array): void {
  const end = bytes.indexOf(0, bytes.indexOf(0) + 1);
  const [style, text] = new TextDecoder().decode(bytes.subarray(0, end)).split("\0");
  document.getElementById("style")!.replaceChildren(style);
  document.body.append(
    Object.assign(document.createElement("script"), { text, tables: bytes.subarray(end + 1) }),
  );
}

inflate(document.getElementById("packed")!.textContent!).then(start, (error) =>
  document.body.replaceChildren(`This page cannot be shown: ${error}`),
);
