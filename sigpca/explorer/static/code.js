// The choice as a command and as a line of Python. code.py has already quoted all of the user's words.
"use strict";

/** Return the command and the Python that give what is shown, or null while nothing has been chosen. */
function currentCode() {
  const { model, data, command, output } = about.code;
  const gives = "the result that you see, for the whole recording";
  if (!hasComponents) {
    const python = `cleaned = ${data ? `${model}.apply(${data})` : model}`;
    return { command: `${command} ${output}`, python, gives };
  }
  const { names } = subject,
    { turns } = choice;
  // Once turned, ICA's components are no longer called IC, so Python gives them by their indices.
  const name = (index) => (turns.length && !names[0].startsWith("PC") ? index : `'${names[index]}'`);
  let [words, turned] = [command, model];
  for (const { first, second, degrees } of turns) {
    words += ` --turn ${names[first]},${names[second]},${degrees}`;
    turned += `.rotate(angle=${degrees}, pair=(${name(first)}, ${name(second)}))`;
  }
  if (choice.isEmpty) {
    if (!turns.length) return null;
    return {
      command: `${words} --save-model turned.npz`,
      python: `turned = ${turned}`,
      gives: "the turned components",
    };
  }

  const chosen = choice.restDropped ? choice.kept : [...choice.dropped].sort((a, b) => a - b);
  const labels = chosen.map((index) => names[index]).join(",") || "none",
    list = `[${chosen.map(name).join(", ")}]`;
  const [option, method, ...parameters] = choice.restDropped
    ? ["--keep", "reconstruct", data, `keep=${list}`]
    : ["--drop", "remove", list, data];
  const python = `cleaned = ${turned}.${method}(${parameters.filter(Boolean).join(", ")})`;
  return { command: `${words} ${option} ${labels} ${output}`, python, gives };
}

function showCode() {
  const code = currentCode();
  byId("code-note").textContent = code
    ? `This gives ${code.gives}. ${about.code.note}`
    : "Drop a component, and the code that gives the result appears here.";
  for (const language of ["command", "python"]) {
    byId(language).textContent = byId(language).title = code?.[language] ?? "";
    Object.assign(byId(language).nextElementSibling, { disabled: !code, textContent: "Copy" });
  }
}

function startCode() {
  byId("command-line").hidden = !about.code.command;
  for (const code of [byId("command"), byId("python")]) {
    const button = code.nextElementSibling;
    button.onclick = () => {
      getSelection().selectAllChildren(code);
      // Unlike navigator.clipboard, this needs no permission in a notebook's frame.
      button.textContent = document.execCommand("copy") ? "Copied" : "Ctrl+C";
    };
  }
  choiceListeners.push(showCode);
}
