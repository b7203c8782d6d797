// The server draws the page. This fetches it again, every so often and when the filter changes.

const EVERY_MS = 15e3;
const STOPPED = "jamwatch network has stopped, so this page is out of date. Start it again, and open the address that it prints.";
const form = document.querySelector("form"), notice = document.getElementById("notice");
let search = location.search, latest = 0;

async function show() {
  const own = ++latest;
  try {
    const response = await fetch(`./${search}`, { signal: AbortSignal.timeout(60e3) }).catch(() => {
      throw new Error(STOPPED);
    });
    const text = await response.text();
    if (own !== latest) return;
    if (!response.ok) throw new Error(text);
    const page = new DOMParser().parseFromString(text, "text/html");
    for (const part of document.querySelectorAll("[data-live]")) update(part, page.getElementById(part.id));
    if (search !== location.search) history.replaceState(null, "", search);
    notice.hidden = true;
  } catch (error) {
    notice.textContent = error.message;
    notice.hidden = false;
  }
}

// What has not changed stays in place, and what has keeps its scrolling.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const { scrollLeft, scrollTop } = old.querySelector(".scrolling") ?? {};
  old.replaceWith(fresh);
  fresh.querySelector(".scrolling")?.scrollTo(scrollLeft, scrollTop);
}

function filter(event) {
  event.preventDefault();
  search = `?${new URLSearchParams(new FormData(form))}`;
  show();
}

form.addEventListener("submit", filter);
form.addEventListener("change", filter);
setInterval(show, EVERY_MS);
