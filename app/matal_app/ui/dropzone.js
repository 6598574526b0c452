const AT_ONCE = 4;

// Every file under a dropped entry, as {path, file}.
async function walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    // A folder is listed a hundred entries at a time.
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return found.flat();
    found.push(...(await Promise.all(entries.map(walk))));
  }
}

async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? walk(entry) : [{ path: item.getAsFile().name, file: item.getAsFile() }];
  });
  return (await Promise.all(found)).flat();
}

// XMLHttpRequest, because fetch reports no progress on the way up.
function put(url, file, signal, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    signal.addEventListener("abort", abort);
    request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onloadend = () => {
      signal.removeEventListener("abort", abort);
      if (request.status === 204) resolve();
      else if (signal.aborted) reject(signal.reason);
      else reject(new Error(request.responseText || `The upload of ${file.name} broke off. Try again.`));
    };
    request.open("PUT", url);
    request.send(file);
  });
}

async function sendAll(batch, files, signal, onProgress) {
  const waiting = files.values();
  let sent = 0;
  const sender = async () => {
    for (const { path, file } of waiting) {
      signal.throwIfAborted();
      let counted = 0;
      const count = (bytes) => {
        sent += bytes - counted;
        counted = bytes;
        onProgress(sent);
      };
      await put(`/api/uploads/${batch}/${path.split("/").map(encodeURIComponent).join("/")}`, file, signal, count);
      count(file.size);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sender));
}

function newBatch() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

// Streamlit calls this again on each change of data, so it only assigns handlers.
export default function ({ parentElement, data, setTriggerValue }) {
  const part = (selector) => parentElement.querySelector(selector);
  const zone = part(".zone");
  part(".prompt").textContent = data.prompt;
  part(".hint").textContent = data.hint;
  part("button.folder").hidden = !data.folders;

  async function upload(listing) {
    if (!part(".sending").hidden) return;
    const batch = newBatch();
    const stop = new AbortController();
    const showBusy = (busy) => {
      part(".sending").hidden = !busy;
      part(".choose").hidden = busy;
    };
    part(".cancel").onclick = () => stop.abort(new Error("The upload was cancelled."));
    part(".problem").textContent = part(".status").textContent = "";
    part("progress").removeAttribute("value");
    showBusy(true);
    try {
      // Hidden files, such as .DS_Store, are the file manager's and not the user's.
      const files = (await listing).filter(({ path }) => !/(^|\/)\./.test(path));
      if (!files.length) throw new Error("There were no files in that.");
      if (new Set(files.map(({ path }) => path)).size < files.length) {
        throw new Error("Two of those files have the same name. Rename one, or drop their folders.");
      }
      const total = files.reduce((sum, { file }) => sum + file.size, 0);
      await sendAll(batch, files, stop.signal, (sent) => {
        part("progress").value = sent / (total || 1);
        part(".status").textContent = `${(sent / 1e6).toFixed(1)} of ${(total / 1e6).toFixed(1)} MB`;
      });
      setTriggerValue("batch", batch);
    } catch (problem) {
      stop.abort();
      part(".problem").textContent = problem.message;
      fetch(`/api/uploads/${batch}`, { method: "DELETE" }).catch(() => {});
    }
    showBusy(false);
  }

  for (const kind of ["files", "folder"]) {
    const input = part(`input.${kind}`);
    part(`button.${kind}`).onclick = () => input.click();
    input.onchange = () => {
      upload([...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
      input.value = "";
    };
  }
  zone.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    upload(droppedFiles(event.dataTransfer));
  };
}
