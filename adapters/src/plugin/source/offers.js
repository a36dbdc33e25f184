// Who is listening in which chat, and the messages that wait for their decision.
import { randomUUID } from "node:crypto";

/** A message that nobody has claimed by then goes to the agent. */
const DECISION_WAIT_MS = 2_000;
/** A request for offers is answered after this long, with none. */
const REQUEST_WAIT_MS = 20_000;
/** A listener that has not asked again by then is forgotten. */
const RETURN_WAIT_MS = 5_000;
const MAX_LISTENERS = 256;
const MAX_QUESTIONS = 256;
const MAX_QUEUED_OFFERS = 16;
const MAX_NAME_LENGTH = 512;
/** An answer, and three replies that get advice. */
const MAX_KEPT_PER_QUESTION = 4;
/** A notice takes replies for a day, and each of them must quote it or have its id. */
const MAX_KEPT_PER_NOTICE = 100;
/** The length of a yes, or of a choice. */
const MAX_SHORT_ANSWER_LENGTH = 40;
const MAX_REMEMBERED_MESSAGES = 64;
const MAX_SEEN_QUESTIONS = 1_024;
/** The Gateway does not tell its plugins of a message with buttons on these channels. */
const CHANNELS_WITH_UNSEEN_QUESTIONS = ["slack", "discord"];
const MAX_ANSWER_LENGTH = 3_500;
/** The last line of every question and notice, which holds its id. */
const CLOSING_LINE =
  /This (?:question|notice) is for you, not for the assistant\.[^"]*"(?:yes |no )?([a-z]{5})".*$/;

/**
 * @typedef {object} Chat
 * @property {string | undefined} channel
 * @property {string | undefined} accountId
 * @property {(string | undefined)[]} names Its own id, and in a direct chat the person's.
 *
 * @typedef {object} Question
 * @property {string} id
 * @property {string} channel
 * @property {string | undefined} accountId
 * @property {string} to
 * @property {string | undefined} messageId
 * @property {boolean} isNotice No plain message is meant for it.
 * @property {boolean} isSeen The Gateway was seen to send this id to this chat.
 * @property {boolean} isLast Nothing has been seen in the chat since.
 * @property {number} kept How many messages have been kept from the agent for it.
 *
 * @typedef {object} Message
 * @property {string} senderId
 * @property {string} text
 * @property {string} [messageId]
 * @property {string} [replyToId]
 * @property {boolean} [isInThread]
 * @property {boolean} [isTap]
 * @property {number} [writtenAt]
 *
 * @typedef {object} Listener
 * @property {Question[]} questions
 * @property {boolean} takesCommands
 * @property {object[]} queue
 * @property {((offers: object[]) => void) | undefined} answer Answers its waiting request.
 * @property {NodeJS.Timeout | undefined} timer
 *
 * @typedef {object} Held
 * @property {Map<string, Question[]>} undecided For each connection, the questions that may keep the message.
 * @property {(question: Question | undefined) => void} release
 */

/**
 * The Gateway spells one chat in several ways, as in `slack:U1`, `user:U1` and `U1`.
 * @param {string} channel
 * @param {string} name
 */
function bare(channel, name) {
  const lower = name.toLowerCase();
  const own = lower.startsWith(`${channel}:`) ? lower.slice(channel.length + 1) : lower;
  return own.replace(/^(user|room|uuid|chat_id):/, "");
}

/**
 * @param {Question} question
 * @param {Chat} chat
 */
function isIn({ channel, accountId, to }, chat) {
  const isSameAccount = !accountId || !chat.accountId || accountId === chat.accountId;
  return (
    channel === chat.channel && isSameAccount && chat.names.some((name) => name && bare(channel, name) === to)
  );
}

/**
 * @param {string} text
 * @param {string} id Five letters.
 */
function hasWord(text, id) {
  return new RegExp(`\\b${id}\\b`, "i").test(text.normalize("NFKC"));
}

/**
 * The most that a listener can keep from the agent, whatever it decides. Without this, any operator's program could
 * claim every message, and so silence a chat.
 * @param {Question} question
 * @param {Message} message
 */
function mayKeep(question, message) {
  if (message.isTap) return true;
  if (question.kept >= (question.isNotice ? MAX_KEPT_PER_NOTICE : MAX_KEPT_PER_QUESTION)) return false;
  if (!question.isSeen && !CHANNELS_WITH_UNSEEN_QUESTIONS.includes(question.channel)) return false;
  if (hasWord(message.text, question.id)) return true;
  const isReply =
    (question.isLast && !question.isNotice) ||
    (message.replyToId !== undefined && message.replyToId === question.messageId);
  return isReply && (question.isSeen || message.text.length <= MAX_SHORT_ANSWER_LENGTH);
}

/**
 * @param {unknown} given
 * @returns {Question | undefined}
 */
function readQuestion(given) {
  const fields = /** @type {Record<string, unknown>} */ (given ?? {});
  const [id, channel, to, accountId, messageId] = ["id", "channel", "to", "accountId", "messageId"].map(
    (key) => {
      const value = fields[key];
      return typeof value === "string" && value.length <= MAX_NAME_LENGTH ? value : undefined;
    },
  );
  if (!id || !/^[a-z]{5}$/.test(id) || !channel || !to) return undefined;
  return {
    id,
    channel,
    accountId,
    to: bare(channel, to),
    messageId,
    isNotice: fields.isNotice === true,
    isSeen: false,
    isLast: false,
    kept: 0,
  };
}

/** @param {Question} question */
function stored({ id, channel, accountId, to, messageId }) {
  return { id, channel, accountId, to, messageId };
}

export class Offers {
  /** @type {Map<string, Listener>} By connection. */
  #listeners = new Map();
  /** @type {Map<string, Held>} By offer. */
  #held = new Map();
  /** @type {string[]} The latest messages that were kept for questions that were not seen, each with its sender. */
  #keptUnseen = [];
  /** @type {Question[]} The latest questions that went out. They outlast their listeners, which may reconnect. */
  #seen = [];
  /** @type {Map<string, (connection: string, text: string) => void>} By offer, the commands that wait for answers. */
  #commands = new Map();
  #owners;
  #file;

  /**
   * @param {() => string[]} owners Gives commands.ownerAllowFrom.
   * @param {import("./seen.js").SeenFile} file
   */
  constructor(owners, file) {
    this.#owners = owners;
    this.#file = file;
    for (const question of file.load().slice(-MAX_SEEN_QUESTIONS).map(readQuestion)) {
      if (question) this.#seen.push({ ...question, isSeen: true });
    }
  }

  /** @param {Chat} chat */
  #questionsIn(chat) {
    const all = [...this.#listeners.values()].flatMap(({ questions }) => questions);
    return all.filter((question) => isIn(question, chat));
  }

  /**
   * Replaces a connection's open questions, and answers once there is something to offer.
   * @param {string | undefined} connection
   * @param {Record<string, unknown>} params
   * @param {(offers: object[]) => void} answer
   * @param {AbortSignal | undefined} closed
   * @returns {string | undefined} Why it is refused, if it is.
   */
  listen(connection, { questions: given, takesCommands }, answer, closed) {
    if (!connection || !Array.isArray(given) || given.length > MAX_QUESTIONS) {
      return `questions must be a list of at most ${MAX_QUESTIONS}`;
    }
    const questions = given.map(readQuestion).filter((question) => question !== undefined);
    if (questions.length < given.length) return "a question needs a five-letter id, a channel and a to";
    let listener = this.#listeners.get(connection);
    if (!listener) {
      if (this.#listeners.size >= MAX_LISTENERS) return `${MAX_LISTENERS} processes are listening already`;
      listener = { questions: [], takesCommands: false, queue: [], answer: undefined, timer: undefined };
      this.#listeners.set(connection, listener);
      closed?.addEventListener("abort", () => this.#forget(connection), { once: true });
    }
    listener.answer?.([]);
    listener.answer = answer;
    listener.takesCommands = takesCommands === true;
    const earlier = listener.questions;
    listener.questions = questions.map((question) => this.#carriedOver(question, earlier));
    clearTimeout(listener.timer);
    const isDone = !questions.length && !listener.takesCommands;
    if (listener.queue.length || isDone) this.#flush(connection);
    else listener.timer = setTimeout(() => this.#flush(connection), REQUEST_WAIT_MS).unref();
    return undefined;
  }

  /**
   * @param {Question} question
   * @param {Question[]} earlier
   */
  #carriedOver(question, earlier) {
    const chat = { channel: question.channel, accountId: question.accountId, names: [question.to] };
    const known = [...this.#seen, ...earlier].find((other) => other.id === question.id && isIn(other, chat));
    if (known) known.isNotice = question.isNotice;
    if (known?.isSeen || (known && known.messageId === question.messageId)) return known;
    // Its message has not been seen, so the listener's word is taken for when it went.
    this.interrupt(chat);
    return Object.assign(known ?? question, { messageId: question.messageId, isLast: true });
  }

  /** @param {string} connection */
  #flush(connection) {
    const listener = this.#listeners.get(connection);
    if (!listener?.answer) return;
    listener.answer(listener.queue.splice(0));
    listener.answer = undefined;
    clearTimeout(listener.timer);
    listener.timer = setTimeout(() => this.#forget(connection), RETURN_WAIT_MS).unref();
  }

  /** @param {string} connection */
  #forget(connection) {
    clearTimeout(this.#listeners.get(connection)?.timer);
    this.#listeners.delete(connection);
    for (const offer of this.#held.keys()) this.decide(connection, offer, undefined);
  }

  /**
   * Something other than a question has come in this chat.
   * @param {Chat} chat
   */
  interrupt(chat) {
    const seen = this.#seen.filter((question) => isIn(question, chat));
    for (const question of [...seen, ...this.#questionsIn(chat)]) question.isLast = false;
  }

  /**
   * @param {Chat} chat
   * @param {string} text
   * @param {string | undefined} messageId
   */
  sent(chat, text, messageId) {
    const id = CLOSING_LINE.exec(text.trim().split("\n").at(-1) ?? "")?.[1];
    this.interrupt(chat);
    if (!id || this.#seen.some((question) => question.id === id && isIn(question, chat))) return;
    const question =
      this.#questionsIn(chat).find((open) => open.id === id) ??
      readQuestion({ id, channel: chat.channel, accountId: chat.accountId, to: chat.names[0] });
    if (!question) return;
    Object.assign(question, { isSeen: true, isLast: true, messageId });
    this.#seen = [...this.#seen, question].slice(-MAX_SEEN_QUESTIONS);
    this.#file.save(() => this.#seen.map(stored));
  }

  /**
   * Offers a message to everyone with a question in its chat.
   * @param {Chat} chat
   * @param {Message} message
   * @returns {Promise<Question | undefined>} The question for which to keep it from the agent.
   */
  async offer(chat, message) {
    const open = this.#questionsIn(chat);
    if (!open.length) {
      this.interrupt(chat);
      return undefined;
    }
    const receivedAt = Date.now();
    const offer = {
      ...message,
      id: randomUUID(),
      channel: chat.channel,
      owners: this.#owners(),
      open: open.map(({ id }) => id),
      notices: open.filter(({ isNotice }) => isNotice).map(({ id }) => id),
      follows: open.find(({ isLast }) => isLast)?.id,
      writtenAt: message.writtenAt ?? receivedAt,
      receivedAt,
    };
    // Anyone can make up a question that was not seen. So a message that is sent again reaches the agent.
    const sending = `${chat.channel} ${message.senderId} ${message.text}`.slice(0, MAX_NAME_LENGTH);
    const isRepeat = this.#keptUnseen.includes(sending);
    /** @type {Held["undecided"]} */
    const undecided = new Map();
    for (const [connection, { questions, queue }] of this.#listeners) {
      const own = questions.filter((question) => open.includes(question));
      if (!own.length || queue.length >= MAX_QUEUED_OFFERS) continue;
      undecided.set(
        connection,
        own.filter((question) => (question.isSeen || !isRepeat) && mayKeep(question, message)),
      );
      queue.push(offer);
      this.#flush(connection);
    }
    this.interrupt(chat);
    // Listeners hear every message, but the chat waits only for those that could keep it.
    for (const [connection, questions] of undecided) if (!questions.length) undecided.delete(connection);
    if (!undecided.size) return undefined;
    return new Promise((resolve) => {
      const timer = setTimeout(() => release(undefined), DECISION_WAIT_MS);
      /** @type {Held["release"]} */
      const release = (question) => {
        clearTimeout(timer);
        this.#held.delete(offer.id);
        if (question && !question.isSeen && !message.isTap) {
          this.#keptUnseen = [...this.#keptUnseen, sending].slice(-MAX_REMEMBERED_MESSAGES);
        }
        resolve(question);
      };
      this.#held.set(offer.id, { undecided, release });
    });
  }

  /**
   * Offers a chat command to each desk.
   * @param {string} name
   * @param {string} channel
   * @param {string} senderId
   * @returns {Promise<string[]>} Their different answers.
   */
  command(name, channel, senderId) {
    const id = randomUUID();
    const times = { writtenAt: Date.now(), receivedAt: Date.now() };
    const offer = {
      id,
      isCommand: true,
      text: name,
      channel,
      senderId,
      owners: this.#owners(),
      open: [],
      ...times,
    };
    const awaited = new Set();
    for (const [connection, { takesCommands, queue }] of this.#listeners) {
      if (!takesCommands || queue.length >= MAX_QUEUED_OFFERS) continue;
      awaited.add(connection);
      queue.push(offer);
      this.#flush(connection);
    }
    /** @type {Set<string>} */
    const answers = new Set();
    return new Promise((resolve) => {
      const finish = () => {
        clearTimeout(timer);
        this.#commands.delete(id);
        resolve([...answers]);
      };
      const timer = setTimeout(finish, awaited.size ? DECISION_WAIT_MS : 0);
      this.#commands.set(id, (connection, text) => {
        if (awaited.delete(connection)) answers.add(text.slice(0, MAX_ANSWER_LENGTH));
        if (!awaited.size) finish();
      });
    });
  }

  /**
   * @param {string} connection
   * @param {unknown} offer
   * @param {string} text
   */
  answerCommand(connection, offer, text) {
    this.#commands.get(String(offer))?.(connection, text);
  }

  /**
   * @param {string | undefined} connection
   * @param {unknown} offer
   * @param {unknown} id The question that the message is for, if any.
   */
  decide(connection, offer, id) {
    const held = this.#held.get(String(offer));
    if (!held || !connection) return;
    const question = held.undecided.get(connection)?.find((candidate) => candidate.id === id);
    held.undecided.delete(connection);
    if (question) question.kept += 1;
    if (question || !held.undecided.size) held.release(question);
  }
}
