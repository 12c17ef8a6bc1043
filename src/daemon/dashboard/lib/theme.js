// Light or dark: the system's choice, unless the user has picked the other.

const KEY = "tribunal-theme";
const root = document.documentElement;

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A browser may forbid storage. The choice then lasts until the page is closed.
  }
}

export function restoreTheme() {
  withStorage((storage) => (root.dataset.theme = storage.getItem(KEY) ?? ""));
}

export function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  const theme = root.dataset.theme === other ? "" : other;
  root.dataset.theme = theme;
  withStorage((storage) => storage.setItem(KEY, theme));
}
