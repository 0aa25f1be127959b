// Sends the form whenever it changes, and shows the server's answer.
"use strict";

const form = document.getElementById("request");
const result = document.getElementById("result");
const all = (selector, root = form) => [...root.querySelectorAll(selector)];
let latest = 0;
let picked = null;

async function send() {
  const mine = ++latest;
  result.ariaBusy = "true";
  let html = null;
  try {
    html = await (await fetch(form.action, { method: "POST", body: new FormData(form) })).text();
  } catch {
    // Told below, unless a later request has overtaken this one.
  }
  if (mine !== latest) return;
  if (html === null) {
    result.textContent = "No answer. Is `cefito review` still running, and is the picture file unchanged?";
  } else {
    result.innerHTML = html; // The templates have escaped every name.
  }
  const holding = JSON.parse(result.querySelector(".scene")?.dataset.holding ?? "[]");
  for (const input of all(".chip input")) {
    input.parentElement.classList.toggle("holds", holding.includes(input.value));
  }
  picked = null;
  result.ariaBusy = "false";
}

function changed(input) {
  if (input.name === "sample") for (const file of all("[name^=start-]")) file.value = "";
  if (input.name.startsWith("start-")) for (const sample of all("[name=sample]")) sample.checked = false;
  send();
}

form.addEventListener("change", (event) => changed(event.target));

document.getElementById("clear").addEventListener("click", () => {
  for (const file of all("[name^=goal-]")) file.value = "";
  for (const any of all(".chip input[value='']")) any.checked = true;
  send();
});

// A picture that misses the drop zones goes to the goal if it lands on its card, and otherwise to the start.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  const [file] = event.dataTransfer.files;
  if (!file) return;
  const input = (event.target.closest(".drop, #goal") ?? form).querySelector("[type=file]");
  const one = new DataTransfer();
  one.items.add(file);
  input.files = one.files;
  changed(input);
});

// A click on an object and one on a place, or on another object, ask for the first to be there.
result.addEventListener("click", (event) => {
  const mark = event.target.closest("[data-name]");
  if (!mark) return;
  const group = all("fieldset").find((one) => one.dataset.name === picked?.dataset.name);
  const choice = group && all("input", group).find((one) => one.dataset.name === mark.dataset.name);
  picked?.classList.remove("picked");
  picked = !choice && mark !== picked && mark.matches(".object") ? mark : null;
  picked?.classList.add("picked");
  choice?.click();
});
