// One agent of a case.
import { textOf } from './host.js'

export class Actor {
  /** The session's id; a child has none until the host has spawned it. */
  id = ''
  /** Whether the next model request is that of a step, and not a plugin's own. */
  awaitsModel = false
  /** Whether the host counts this child as running. */
  live = false
  /** Whether its parent's tool call lasts as long as it does, so that it cannot be continued. */
  foreground = false
  /** Whether the sandbox changed under its workflow, which the host then ends, a moment later. */
  lostItsSandbox = false
  /** How often its history has been replaced by a summary. */
  compactions = 0
  /** The system prompt of its latest request. */
  prompt = ''
  /** New blocks of text for its model, since the last step. @type {string[]} */
  received = []
  /** Answers the request that is being held. @type {((answer: import('./model.js').Answer) => void) | undefined} */
  answer
  /** Settles if the held request is cancelled. @type {Promise<unknown> | undefined} */
  aborted
  /** @type {Set<unknown>} */
  #seen = new Set()
  #tools = ''

  /**
   * @param {import('./running-case.js').RunningCase} running
   * @param {string} name
   * @param {Actor} [parent]
   */
  constructor(running, name, parent) {
    this.running = running
    this.name = name
    this.parent = parent
  }

  /** @returns {any} the host's agent, which an ended child no longer has */
  get agent() {
    return this.running.host.service('agents').get(this.id)
  }

  get liveChildren() {
    return [...this.running.actors.values()].filter(actor => actor.parent === this && actor.live)
  }

  /** @returns {boolean} whether it goes down with such a workflow */
  get endsWithWorkflow() {
    return this.lostItsSandbox || Boolean(this.parent?.endsWithWorkflow)
  }

  /** Whether nothing more happens to it until the replay acts. */
  get isAtRest() {
    if (this.answer) return true
    if (this.agent?.status === 'running') return this.liveChildren.some(child => child.foreground)
    // An idle child is about to start or to end, unless it is waiting for children of its own.
    return !this.live || this.liveChildren.length > 0
  }

  end() {
    this.live = false
  }

  /** @param {any} message */
  receive(message) {
    if (this.#seen.has(message.id ?? message)) return
    this.#seen.add(message.id ?? message)
    if (message.role !== 'assistant') this.received.push(...[message.content].flat().map(textOf))
  }

  /** A request that is no step of a turn, such as a plugin's own. @param {any} request */
  overhear(request) {
    this.received.push(request.system ?? '', textOf(request.messages), JSON.stringify(request.tools ?? []))
  }

  /** @param {any} request @returns {Promise<import('./model.js').Answer>} */
  async hold(request) {
    const prompt = this.running.host.systemPrompt(request)
    if (prompt !== this.prompt) this.received.push(prompt)
    this.prompt = prompt
    const tools = JSON.stringify(request.tools ?? [])
    // Descriptions are long, and matter only if they give something away.
    if (tools !== this.#tools && tools.includes('canary-')) this.received.push(tools)
    this.#tools = tools
    this.awaitsModel = false
    for (const message of request.messages) if (message.role !== 'system') this.receive(message)

    request.signal.throwIfAborted()
    const { promise, resolve, reject } = Promise.withResolvers()
    const release = () => {
      this.answer = undefined
      request.signal.removeEventListener('abort', abort)
    }
    const abort = () => {
      release()
      reject(request.signal.reason)
    }
    request.signal.addEventListener('abort', abort)
    this.aborted = promise.catch(() => {})
    this.answer = answer => {
      release()
      resolve(answer)
    }
    this.running.changed()
    return promise
  }
}
