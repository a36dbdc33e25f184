// Keeps the questions that went out in a file, so that replies to them are still taken after the Gateway restarts.
import fs from "node:fs";
import path from "node:path";

const VERSION = 1;

export class SeenFile {
  #path;
  #warn;
  /** Writes run one after another, so that the last one stays. */
  #writing = Promise.resolve();
  /** A later release's file is left as it is. */
  #isLater = false;

  /**
   * @param {string} stateFolder
   * @param {(text: string) => void} warn
   */
  constructor(stateFolder, warn) {
    this.#path = path.join(stateFolder, "clawmcp", "seen-questions.json");
    this.#warn = warn;
  }

  /** @returns {unknown[]} Nothing, if the file cannot be read. Replies then go to the agent, as with no plugin. */
  load() {
    try {
      const { version, questions } = JSON.parse(fs.readFileSync(this.#path, "utf8"));
      this.#isLater = version > VERSION;
      return version === VERSION && Array.isArray(questions) ? questions : [];
    } catch {
      return [];
    }
  }

  /** @param {() => object[]} questions */
  save(questions) {
    if (this.#isLater) return;
    const write = async () => {
      const temporary = `${this.#path}.${process.pid}`;
      const text = JSON.stringify({ version: VERSION, questions: questions() });
      await fs.promises.mkdir(path.dirname(this.#path), { recursive: true, mode: 0o700 });
      await fs.promises.writeFile(temporary, text, { mode: 0o600 });
      await fs.promises.rename(temporary, this.#path);
    };
    this.#writing = this.#writing
      .then(write)
      .catch((error) => this.#warn(`clawmcp cannot save its questions: ${error.message}`));
  }
}
