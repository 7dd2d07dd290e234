// The choice as a command and as a line of Python. code.py has already quoted all of the user's words.
"use strict";

/** Return the command and the Python that give the result, or null while the result is just the data. */
function currentCode() {
  const { model, data, command, output } = about.code;
  if (!hasComponents) {
    return {
      command: `${command} ${output}`,
      python: `cleaned = ${data ? `${model}.apply(${data})` : model}`,
    };
  }
  if (choice.isEmpty) return null;
  const { names } = subject,
    { turns } = choice;
  const chosen = choice.restDropped ? choice.kept : [...choice.dropped].sort((a, b) => a - b);
  const words = [
    command,
    ...turns.map(({ first, second, degrees }) => `--turn ${names[first]},${names[second]},${degrees}`),
    choice.restDropped ? "--keep" : "--drop",
    chosen.map((index) => names[index]).join(",") || "none",
    output,
  ];
  // Once turned, ICA's components are no longer called IC, so they go by their indices.
  const name = (index) => (turns.length && !names[0].startsWith("PC") ? index : `'${names[index]}'`);
  const rotations = turns.map(
    ({ first, second, degrees }) => `.rotate(angle=${degrees}, pair=(${name(first)}, ${name(second)}))`,
  );
  const list = `[${chosen.map(name).join(", ")}]`;
  const [method, parameters] = choice.restDropped
    ? ["reconstruct", [data, `keep=${list}`]]
    : ["remove", [list, data]];
  const python = `cleaned = ${model}${rotations.join("")}.${method}(${parameters.filter(Boolean).join(", ")})`;
  return { command: words.join(" "), python };
}

function showCode() {
  const code = currentCode();
  byId("code-note").textContent = code
    ? `This gives the result that you see, for the whole recording. ${about.code.note}`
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
