const FRAME = { height: 24, narrowest: 0.002, narrowestLabelled: 0.02 };

// The root of a tree whose children are in order of size.
function unpackTree(packed) {
  const nodes = [];
  for (const [parentAt, label, total, row] of packed) {
    const parent = nodes[parentAt];
    const node = { parent, total, row, text: row < 0 ? label : run.rows[row].short, children: [] };
    parent?.children.push(node);
    nodes.push(node);
  }
  return nodes[0];
}

function showFlame() {
  byId("flame-help").textContent =
    run.flames.length > 0
      ? "Width is GPU time. Choose a frame to widen it; arrow keys move"
      : "The run has neither ranges nor stacks.";
  byId("frame").hidden = run.flames.length === 0;
  const frames = byId("frames");

  function draw(root, widened) {
    const levels = [];
    const add = (node, depth, left, width) => {
      const isKernel = node.row >= 0;
      const text = `${duration(node.total)}, ${share(node.total / root.total)}: ${node.text}`;
      const button = element("button", { type: "button", tabIndex: node === widened ? 0 : -1, ariaLabel: text, node });
      if (width >= FRAME.narrowestLabelled) button.append(node.text);
      Object.assign(button.style, {
        top: `${depth * FRAME.height}px`,
        left: `${100 * left}%`,
        width: `${100 * width}%`,
        background: isKernel ? colourOf(node.row) : "var(--range)",
        color: isKernel ? ON_PALETTE : "inherit",
      });
      button.onfocus = button.onpointerenter = () => (byId("frame").textContent = text);
      button.onclick = () => (isKernel ? choose(node.row) : draw(root, node).focus());
      (levels[depth] ??= []).push(button);
      node.button = button;
    };
    const descend = (node, depth, left) => {
      add(node, depth, left, node.total / widened.total);
      for (const child of node.children) {
        if (child.total < FRAME.narrowest * widened.total) break;
        descend(child, depth + 1, left);
        left += child.total / widened.total;
      }
    };
    const above = [];
    for (let node = widened.parent; node; node = node.parent) above.unshift(node);
    above.forEach((node, depth) => add(node, depth, 0, 1));
    descend(widened, above.length, 0);
    frames.replaceChildren(...levels.flat());
    frames.style.height = `${levels.length * FRAME.height}px`;
    return widened.button;
  }

  frames.onkeydown = (event) => {
    const { node, nextSibling: ArrowRight, previousSibling: ArrowLeft } = event.target;
    moveFocus(event, { ArrowLeft, ArrowRight, ArrowUp: node.parent?.button, ArrowDown: node.children.find((child) => child.button?.isConnected)?.button });
  };
  const choices = run.flames.map(({ title, nodes }) => {
    const root = unpackTree(nodes);
    const onclick = (event) => {
      for (const choice of choices) choice.ariaPressed = choice === event.target;
      draw(root, root);
    };
    return element("button", { type: "button", onclick }, title);
  });
  byId("flame-choices").append(...choices);
  choices[0]?.click();
}
