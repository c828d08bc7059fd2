// The address holds the whole view, so that a link, a reload and Back all show the same thing.
const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
let state = readAddress();
let showState = async () => {};

// A blank value takes its key out of the address.
function addressWith(changes) {
  const entries = Object.entries({ ...state, ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

const link = (changes, label, id) => html("a", { href: addressWith(changes), id }, label);

// Changes the address alone, and adds no step for Back.
function note(changes) {
  history.replaceState(history.state, "", addressWith(changes));
  state = readAddress();
  for (const tab of document.querySelectorAll("nav a, a[data-page]")) {
    tab.href = addressWith({ page: tab.dataset.page });
  }
}

// `arrive` takes the reader to what was opened; without it they stay on the control they used.
function visit(address, arrive) {
  if (address !== location.hash) {
    history.replaceState({ scroll: scrollY, focus: document.activeElement.id }, "");
    history.pushState(null, "", address);
  }
  return follow(arrive);
}

const go = (changes, arrive = false) => visit(addressWith(changes), arrive);

let turn = 0;
const OVERTAKEN = Symbol("a later choice overtook this one");

// Waits for values, and abandons the view if the reader has moved on meanwhile.
async function stillWanted(promise) {
  const mine = turn;
  const value = await promise;
  if (mine !== turn) throw OVERTAKEN;
  return value;
}

async function follow(arrive) {
  const mine = ++turn;
  state = readAddress();
  document.body.ariaBusy = true;
  await showState();
  if (mine !== turn) return;
  document.body.ariaBusy = false;
  const left = history.state;
  if (arrive && left) {
    byId(left.focus)?.focus({ preventScroll: true });
    scrollTo(0, left.scroll);
  } else if (arrive) {
    scrollTo(0, 0);
    document.querySelector("section:not([hidden]) h2").focus();
  }
}

// Menus and boxes with a `data-key` show that key of the address, and set it.
function showControls(section) {
  for (const control of section.querySelectorAll("[data-key]")) {
    const value = state[control.dataset.key] ?? "";
    if (control.type === "checkbox") control.checked = Boolean(value);
    else control.value = value || (control.options?.[0]?.value ?? "");
  }
}

// `pages` maps each section's name to what fills it in and returns its title.
function startPages(pages, firstPage) {
  showState = async () => {
    const name = Object.hasOwn(pages, state.page) ? state.page : firstPage();
    const section = byId(`${name}-page`);
    for (const each of document.querySelectorAll("section")) each.hidden = each !== section;
    for (const tab of document.querySelectorAll("nav a")) {
      tab.ariaCurrent = tab.dataset.page === name ? "page" : null;
    }
    note({});
    showControls(section);
    const [answer, problem] = [".answer", ".problem"].map((part) => section.querySelector(part));
    let title = section.querySelector("h2").textContent;
    try {
      answer.hidden = !(problem.hidden = true);
      title = (await pages[name]()) ?? title;
    } catch (error) {
      if (error === OVERTAKEN) return;
      answer.hidden = true;
      title = "Not found";
      say(
        problem,
        error.content ?? "This view cannot be shown. The file may be damaged or cut short.",
      );
      if (!(error instanceof Missing)) reportError(error);
    }
    document.title = `${title} · ${data.title}`;
  };
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => follow(true));
  addEventListener("click", (event) => {
    const address = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(address, true);
  });
  addEventListener("change", ({ target }) => {
    if (!target.dataset.key || target.role === "combobox") return;
    go({
      [target.dataset.key]: target.type === "checkbox" ? target.checked && "yes" : target.value,
    });
  });
  let width = innerWidth; // a phone's toolbar changes the height as the page scrolls
  addEventListener("resize", () => width !== (width = innerWidth) && follow(false));
  byId("loading").remove();
  return follow(false);
}
