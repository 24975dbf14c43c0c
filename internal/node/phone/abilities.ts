export type Params = Record<string, unknown>;

/** Something that the phone can do once its owner has switched it on. */
export interface Ability {
  /** The id of its checkbox. */
  name: string;
  command: string;
  /** Has the browser ask for permission, which it does only just after a tap. */
  request(): Promise<unknown>;
  /** Returns the payload, and a line for the activity list. */
  run(params: Params): Promise<[object, string]>;
}

/** A camera's first frames are dark. */
const exposureMs = 500;
const widestPhoto = 1600;

async function withCamera<T>(facingMode: string, use: (stream: MediaStream) => Promise<T>): Promise<T> {
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode, width: { ideal: widestPhoto } } });
  try {
    return await use(stream);
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

async function photograph(stream: MediaStream, maxWidth: number): Promise<object> {
  const viewfinder = document.getElementById("viewfinder") as HTMLVideoElement;
  Object.assign(viewfinder, { srcObject: stream, hidden: false });
  try {
    await viewfinder.play();
    await new Promise((done) => setTimeout(done, exposureMs));
    const width = Math.round(Math.min(viewfinder.videoWidth, maxWidth));
    const height = Math.round((viewfinder.videoHeight * width) / viewfinder.videoWidth);
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    canvas.getContext("2d")?.drawImage(viewfinder, 0, 0, width, height);
    return { format: "jpg", base64: canvas.toDataURL("image/jpeg", 0.85).split(",")[1], width, height };
  } finally {
    Object.assign(viewfinder, { srcObject: null, hidden: true });
  }
}

const camera: Ability = {
  name: "camera",
  command: "camera.snap",
  request: () => withCamera("environment", async () => {}),
  async run({ facing, maxWidth }) {
    if (document.hidden) throw new Error("the page must be on screen to take a photo");
    const width = typeof maxWidth === "number" && maxWidth >= 16 ? maxWidth : widestPhoto;
    return [
      await withCamera(facing === "front" ? "user" : "environment", (stream) => photograph(stream, width)),
      "Took a photo.",
    ];
  },
};

function position(enableHighAccuracy: boolean): Promise<GeolocationPosition> {
  return new Promise((resolve, reject) =>
    navigator.geolocation.getCurrentPosition(resolve, reject, { enableHighAccuracy }),
  );
}

const location: Ability = {
  name: "location",
  command: "location.get",
  request: () => position(false),
  async run({ desiredAccuracy }) {
    const { coords, timestamp } = await position(desiredAccuracy === "precise");
    const fix = {
      lat: coords.latitude,
      lon: coords.longitude,
      accuracyMeters: coords.accuracy,
      timestamp: new Date(timestamp).toISOString(),
    };
    return [fix, "Told where you are."];
  },
};

/** Fails on iOS, and under a certificate that the phone does not trust. */
async function showInSystem(title: string, body: string): Promise<void> {
  await navigator.serviceWorker.register("worker.ts");
  await (await navigator.serviceWorker.ready).showNotification(title, { body });
}

const notifications: Ability = {
  name: "notifications",
  command: "system.notify",
  request: async () => globalThis.Notification?.requestPermission(),
  async run(params) {
    const [title, body] = [String(params.title ?? ""), String(params.body ?? "")];
    const shownIn = await showInSystem(title, body).then(
      () => "system",
      () => "page",
    );
    return [{ shownIn }, `${title}\n${body}`.trim()];
  },
};

export const abilities = [camera, location, notifications];
