/** This browser's Ed25519 key. Not even this page can read its private half. */
export interface Identity {
  id: string;
  publicKey: string;
  sign(text: string): Promise<string>;
}

function settled<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function storedKeys(): Promise<CryptoKeyPair> {
  const opening = indexedDB.open("chela-node");
  opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
  const database = await settled(opening);
  const keys = (mode: IDBTransactionMode) => database.transaction("keys", mode).objectStore("keys");
  const found: CryptoKeyPair | undefined = await settled(keys("readonly").get("device"));
  if (found) return found;
  const made = (await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"])) as CryptoKeyPair;
  await settled(keys("readwrite").put(made, "device"));
  return made;
}

function base64url(data: ArrayBuffer): string {
  const plain = btoa(String.fromCharCode(...new Uint8Array(data)));
  return plain.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function loadIdentity(): Promise<Identity> {
  const keys = await storedKeys();
  const raw = await crypto.subtle.exportKey("raw", keys.publicKey);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", raw));
  return {
    id: Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join(""),
    publicKey: base64url(raw),
    sign: async (text) =>
      base64url(await crypto.subtle.sign("Ed25519", keys.privateKey, new TextEncoder().encode(text))),
  };
}
