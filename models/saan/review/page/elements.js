// Making elements. Strings become text nodes here and nowhere else, so a post is never read as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const { style, ...others } = properties;
  const node = Object.assign(document.createElement(tag), others);
  Object.assign(node.style, style);
  node.append(...children.filter(Boolean));
  return node;
}

// The second click of a double click does nothing.
const onSingleClick = (action) => (event) => {
  if (event.detail <= 1) action();
};

function button(properties, action, ...children) {
  return element("button", { ...properties, onclick: onSingleClick(action) }, ...children);
}

// Its content is drawn when it is first opened.
function folder(className, title, fill) {
  const details = element("details", { className }, element("summary", {}, title));
  details.ontoggle = () => {
    if (details.open && details.children.length === 1) fill(details);
  };
  return details;
}

function setOpen(details, open) {
  details.open = open;
  details.ontoggle();
}

const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
