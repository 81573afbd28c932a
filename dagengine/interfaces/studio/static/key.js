// The login's key: see gate.py.
function withKey(address) {
  const url = new URL(address, location);
  url.searchParams.set("key", localStorage.getItem("key") ?? "");
  return url.href;
}

// Called by a page that the gate has let through. Takes the key out of the address bar, so that links can be shared.
function keepKey() {
  const url = new URL(location);
  if (!url.searchParams.has("key")) return;
  localStorage.setItem("key", url.searchParams.get("key"));
  url.searchParams.delete("key");
  history.replaceState(null, "", url);
}
