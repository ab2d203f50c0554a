// Fields, and forms that put each refusal beside the field that it is about.
import { Refusal } from "./api.js";
import { h, show } from "./dom.js";

let fieldCount = 0;

/** A labelled control. preview(value) may replace the hint with how the value is read. */
export function field(label, { tag = "input", hint, preview, ...attributes }, ...children) {
  const id = `field-${++fieldCount}`;
  const control = h(tag, { id, autocomplete: "off", "aria-describedby": `${id}-problem ${id}-hint`, ...attributes }, children);
  const help = h("small", { id: `${id}-hint` }, hint);
  if (preview) {
    const refresh = () => {
      try {
        show(help, control.value ? preview(control.value) : hint);
      } catch {
        show(help, hint); // the reason is given on submitting, not while typing
      }
    };
    // The reading may depend on other fields, so any input to the form refreshes it.
    queueMicrotask(() => {
      control.form.addEventListener("input", refresh);
      refresh();
    });
  }
  return h("div", { class: "field" }, h("label", { for: id }, label), control, h("small", { id: `${id}-problem`, class: "problem" }), help);
}

/** Parses a field's text, and blames the field if that fails. */
export function parseField(fields, name, parse) {
  try {
    return parse(fields[name].value);
  } catch (error) {
    throw new Refusal([{ message: error.message, field: [name] }]);
  }
}

/** A form that calls submit(fields) once at a time, and shows what it throws. */
export function form(attributes, submit, ...children) {
  const notice = h("p", { class: "notice bad problem", role: "alert" });
  const element = h("form", { class: "stack", ...attributes, onsubmit }, children, notice);

  async function onsubmit(event) {
    event.preventDefault();
    // A button that was really disabled would lose the keyboard's focus.
    const button = element.querySelector("button:not([type=button])");
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    for (const problem of element.querySelectorAll(".problem")) show(problem);
    for (const control of element.elements) control.ariaInvalid = null;
    try {
      await submit(element.elements);
    } catch (error) {
      report(error.problems ?? [error]);
    } finally {
      button.ariaDisabled = null;
    }
  }

  function report(problems) {
    for (const { message, field: path } of problems) {
      const control = path?.map((name) => element.elements.namedItem(name)).find(Boolean);
      if (control) {
        control.ariaInvalid = "true";
        // The server starts with the field's name in the API, which the label makes needless.
        show(document.getElementById(`${control.id}-problem`), message.replace(/^[a-z][\w.]* (?=must)/, "This "));
      } else {
        notice.append(message, " ");
      }
    }
    element.querySelector("[aria-invalid]")?.focus();
  }
  return element;
}

/** Asks before a change. The dialog stays open, with the reason, if submit throws. */
export function ask({ question, action, dangerous, submit }, ...children) {
  const dialog = h("dialog", { class: "card", "aria-label": question, onclose: () => dialog.remove() },
    form({}, async (fields) => { await submit(fields); dialog.close(); },
      h("h2", {}, question), children,
      h("div", { class: "row" },
        h("button", { class: dangerous ? "primary danger" : "primary" }, action),
        h("button", { type: "button", onclick: () => dialog.close() }, "Go back"))));
  document.querySelector("main").append(dialog);
  dialog.showModal();
  dialog.querySelector("input")?.select();
}
