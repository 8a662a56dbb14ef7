// The list of cards, what of it has been seen, and the current item, on which keys act only while it is in view.

const CARDS_AT_ONCE = 20;
const GAP_BELOW_BAR = 10;
// Of an element, or of the window if that is smaller.
const SHARE_IN_VIEW = 0.5;

const topOfView = () => byId("bar").getBoundingClientRect().bottom;

function shareInView(node) {
  const box = node.getBoundingClientRect();
  const height = Math.min(box.bottom, innerHeight) - Math.max(box.top, topOfView());
  return height > 0 && node.checkVisibility() ? height / Math.min(box.height, innerHeight - byId("bar").offsetHeight) : 0;
}

class CardList {
  stories = [];
  current = null;
  // The reviewer is reading why the current item has its score, so no scroll passes the keys to another.
  isHeld = false;
  seenWordings = new Set();

  // `onMove` hears of each new current item.
  constructor(actions, onMove) {
    Object.assign(this, { actions, onMove, list: byId("stories") });
    addEventListener("scroll", () => {
      this.drawAhead();
      this.inView();
      this.noteSeen();
    });
    for (const type of ["focusin", "pointerdown"]) {
      this.list.addEventListener(type, (event) => this.select(event.target.closest(".item") ?? this.current));
    }
    this.list.addEventListener("click", (event) => {
      if (!event.target.matches(".why > summary")) return;
      event.preventDefault();
      this.toggleWhy(event.target.closest("article"));
    });
  }

  show(shownStories) {
    this.stories = shownStories;
    this.list.replaceChildren();
    this.drawUpTo(0);
    this.drawAhead();
    this.select(this.items()[0] ?? null);
  }

  drawUpTo(index) {
    const missing = this.stories.slice(this.list.children.length, index + CARDS_AT_ONCE);
    this.list.append(...missing.map((story) => drawCard(story, this.actions)));
    this.actions.redraw();
  }

  drawAhead() {
    const isEndNear = () => this.list.getBoundingClientRect().bottom < 2 * innerHeight;
    while (this.list.children.length < this.stories.length && isEndNear()) this.drawUpTo(this.list.children.length);
  }

  items() {
    return [...this.list.querySelectorAll(".item")].filter((item) => !item.closest("details:not([open])"));
  }

  // The subject's item if that is open, else its story's. Undefined if the filters hide the story.
  itemOf(subject) {
    const index = this.stories.indexOf(subject.story);
    if (index < 0) return undefined;
    this.drawUpTo(index);
    return this.items().find((item) => item.subject === subject) ?? this.list.children[index].firstChild;
  }

  noteSeen() {
    const inView = [...this.list.children].filter(shareInView);
    for (const node of inView.flatMap((card) => [...card.querySelectorAll(".showing")])) {
      if (shareInView(node) >= node.leastShare) this.seenWordings.add(node.wording);
    }
  }

  select(item) {
    if (item === this.current) return;
    this.current?.classList.remove("current");
    this.current = item;
    this.isHeld = false;
    item?.classList.add("current");
    if (item) this.onMove(item);
  }

  goTo(item) {
    this.noteSeen();
    this.select(item);
    item.focus({ preventScroll: true });
    scrollBy(0, item.getBoundingClientRect().top - byId("bar").offsetHeight - GAP_BELOW_BAR);
  }

  step(distance) {
    this.drawUpTo(this.stories.indexOf(this.current.subject.story));
    const items = this.items();
    this.goTo(items[items.indexOf(this.current) + distance] ?? this.current);
  }

  // To the next open part of this card that `isWanted`, or else to the next such story. Stays if there is none.
  goOn(isWanted) {
    const { subject } = this.current;
    const items = this.items();
    const posts = new Set(subject.posts);
    const part = items.slice(items.indexOf(this.current) + 1).find(({ subject: other }) =>
      other.story === subject.story && !posts.has(other.posts[0]) && isWanted(other));
    // After its last part, a story may itself be still to decide.
    const story = this.stories.slice(this.stories.indexOf(subject.story) + (subject.depth === STORY)).find(isWanted);
    if (part || story) this.goTo(part ?? this.itemOf(story));
  }

  toggleWhy(card) {
    const why = card.querySelector(".why");
    setOpen(why, !why.open);
    this.select(card.firstChild);
    this.isHeld = why.open;
    if (!why.open) return this.goTo(card.firstChild);
    const { top, bottom } = why.getBoundingClientRect();
    const toTop = top - byId("bar").offsetHeight - GAP_BELOW_BAR;
    scrollBy(0, Math.min(toTop, Math.max(bottom + 2 * GAP_BELOW_BAR - innerHeight, 0)));
  }

  // A page down stops at the end of a tall item, and does not leave it. Returns whether it was such a one.
  pageDownWithin() {
    const item = this.inView();
    const below = item ? item.getBoundingClientRect().bottom + GAP_BELOW_BAR - innerHeight : 0;
    if (below > GAP_BELOW_BAR) scrollBy(0, Math.min(below, 0.85 * (innerHeight - byId("bar").offsetHeight)));
    return below > GAP_BELOW_BAR;
  }

  // The current item, after following the scroll. Null if keys have no item in view to act on.
  inView() {
    if (this.current && shareInView(this.current) >= SHARE_IN_VIEW) return this.current;
    if (this.isHeld) return shareInView(this.current.querySelector(".why")) ? this.current : null;
    const found = this.items().find((item) => shareInView(item) >= SHARE_IN_VIEW);
    if (!found) return null;
    // Or the space bar would press a button that has scrolled away.
    if (this.list.contains(document.activeElement) && !document.activeElement.matches("input")) {
      found.focus({ preventScroll: true });
    }
    this.select(found);
    return found;
  }
}
