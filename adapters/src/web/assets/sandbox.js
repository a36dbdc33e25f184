// The outer frame. It puts the view in a frame with no origin, and passes messages both ways.
const RESERVED = "ui/notifications/sandbox-";
const hosts = document.body.dataset.hosts?.split(" ") ?? [];
const view = Object.assign(document.createElement("iframe"), { title: "The view" });
view.sandbox.add("allow-scripts", "allow-forms");
let host = "";

addEventListener("message", ({ source, origin, data }) => {
  const isReserved = String(data?.method).startsWith(RESERVED);
  if (source === parent && hosts.includes(origin)) {
    if (!isReserved) view.contentWindow?.postMessage(data, "*");
    else if (data.method === `${RESERVED}resource-ready` && !host) {
      host = origin;
      view.allow = data.params.permissions?.clipboardWrite ? "clipboard-write *" : "";
      view.srcdoc = data.params.html;
      document.body.append(view);
    }
  } else if (host && source === view.contentWindow && !isReserved) {
    parent.postMessage(data, host);
  }
});
// Only the settings page may frame this one, and the message holds nothing.
parent.postMessage({ jsonrpc: "2.0", method: `${RESERVED}proxy-ready`, params: {} }, "*");

export {};
