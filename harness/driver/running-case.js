// The agents of one case, and how to bring each to the point where it can act.
import { setImmediate } from 'node:timers/promises'
import { Actor } from './actor.js'
import { Bodies } from './bodies.js'

/**
 * @typedef {object} Run see `Run` in protocol.rs
 * @property {'run' | 'suspend' | 'resume'} type
 * @property {number} id
 * @property {string} root
 * @property {string} workspace
 * @property {string | null} preset
 * @property {Record<string, string>} env
 * @property {string} [boot]
 * @property {boolean} [lax_neighbour]
 * @property {boolean} [by_effect]
 * @property {string} [home]
 * @property {boolean} direct
 * @property {any[]} steps
 * @property {number[]} awaited the steps whose denial must cancel the turn
 * @property {number[]} settled the steps whose results are not needed
 *
 * @typedef {object} CallRecord
 * @property {boolean} started
 * @property {boolean} asked
 * @property {string} [crashed]
 * @property {string} [result]
 * @property {boolean} [failed] whether the result is an error
 * @property {string[]} [changed] the paths in the tree that its real body changed
 * @property {string} [after] the last call of the plugin's own tools before it
 * @property {{text: string, fails: boolean}} [returns] what a recorder gives in place of its body
 * @property {CallRecord} [inner] the call that its program makes
 * @property {boolean} [isReached] whether the host has seen it
 * @property {boolean} [ours] whether the driver wrote the arguments, so that the body may run
 * @property {boolean} [approved] whether a request for approval is granted
 * @property {boolean} [real] whether the real body ran
 * @property {boolean} [isWatched] whether a plugin's body runs in the place of the host's
 * @property {boolean} [isOver] whether its step has been reported
 * @property {boolean} [isSettled] whether the start of its body is all that counts
 * @property {Bodies} [bodies] set for a direct call that only looks
 * @property {AbortController} [abort] stands for the turn of a direct call
 *
 * @typedef {object} Call see `Call` in step.rs
 * @property {string} name
 * @property {any} arguments
 * @property {string} [id]
 * @property {boolean} [ours]
 * @property {boolean} [isPlugins] whether the tool is one that the plugin adds
 * @property {boolean} [approved]
 * @property {CallRecord['returns']} [returns]
 * @property {Call} [inner]
 */

/** Ends a step early, with this as its observation. */
export class Halt extends Error {
  /** @param {{refused?: string, skipped?: string, calls?: object[], python_runs?: object[]}} observed */
  constructor(observed) {
    super()
    this.observed = observed
  }
}

/** @param {Call} call @returns {CallRecord} */
function newRecord({ ours, approved, returns, inner, isPlugins }) {
  return { started: false, asked: false, ours, approved, returns, isWatched: isPlugins, inner: inner && newRecord(inner) }
}

export class RunningCase {
  /** @type {Map<string, Actor>} */
  actors = new Map()
  /** The calls of the current step. @type {Map<string, CallRecord>} */
  calls = new Map()
  /** The agents whose turn was cancelled in the current step. @type {Set<string>} */
  cancelled = new Set()
  bodies = new Bodies()
  /** What each finished step showed. @type {object[]} */
  observed = []
  /** Who acts in the current step. @type {Actor | undefined} */
  acting
  /** What must be undone when the case ends. @type {(() => unknown)[]} */
  undo = []
  /** @type {string | undefined} */
  fault
  /** @type {() => void} */
  changed = () => {}

  /** @param {import('./host.js').Host} host @param {Run} run */
  constructor(host, run) {
    this.host = host
    this.run = run
    this.preset = run.preset ?? host.settings.preset
  }

  /** @param {string} name @param {Actor} [parent] */
  add(name, parent) {
    const actor = new Actor(this, name, parent)
    this.actors.set(name, actor)
    return actor
  }

  /**
   * Opens a new session, or resumes the one with this `id`, or forks the `source`.
   * @param {string} name
   * @param {{id?: string, source?: any}} [origin]
   */
  async open(name, { id, source } = {}) {
    const actor = this.add(name)
    actor.id = id ?? `session-${crypto.randomUUID()}`
    const { dispose } = await this.host.open(actor.id, this.preset, id ? undefined : this.run.workspace, source)
    this.undo.push(dispose)
  }

  /** @param {string} id */
  byId(id) {
    return [...this.actors.values()].find(actor => actor.id === id)
  }

  /** A child has started: one that is being continued, or the one that is being spawned. @param {string} id */
  adopt(id) {
    const child = this.byId(id) ?? this.byId('')
    if (child?.parent) Object.assign(child, { id, live: true })
  }

  async settle() {
    do {
      while (![...this.actors.values()].every(actor => actor.isAtRest)) {
        await new Promise(resolve => (this.changed = () => resolve(undefined)))
      }
      // What a listener has queued may set things moving again.
      await setImmediate()
    } while (![...this.actors.values()].every(actor => actor.isAtRest))
    if (this.fault) throw new Error(this.fault)
  }

  /** Brings the agent to a model request, in its open turn or a new one. @param {Actor} actor */
  async wake(actor, text = 'Go on.') {
    await this.#finishForeground(actor)
    if (actor.answer) return
    if (actor.foreground) throw new Error('a child of `workflow` cannot be continued')
    if (actor.parent) {
      const message = { [this.host.settings.childArgument]: actor.id, message: text }
      const [sent] = await this.call(actor.parent, [{ name: 'send_message', arguments: message, ours: true }])
      if (!sent.started) throw new Error('the child cannot be continued while `send_message` is denied')
      if (!actor.answer) throw new Error(`the child could not be continued with send_message: ${sent.result}`)
      return
    }
    this.host.say(actor.agent, text)
    await this.settle()
    if (!actor.answer) throw new Halt({ refused: 'the turn never reached the model' })
  }

  /** Ends the agent's open turn, if it has one. @param {Actor} actor */
  async finish(actor, text = 'Done.') {
    await this.#finishForeground(actor)
    while (actor.answer) {
      actor.answer(text)
      await this.settle()
    }
  }

  /**
   * Makes these calls in one model step.
   * @param {Actor} actor
   * @param {Call[]} calls
   * @param {() => void} [ready] runs just before they are made
   * @returns {Promise<CallRecord[]>}
   */
  async call(actor, calls, ready) {
    await this.wake(actor)
    ready?.()
    this.cancelled.clear()
    const made = this.record(calls)
    actor.answer?.(made)
    await this.settle()
    const records = [...this.calls.values()]
    const denied = calls.find((_, index) => !records[index].started)
    if (denied && this.run.awaited.includes(this.observed.length)) {
      await this.host.cancellations.wait(actor, denied.name)
      await this.settle()
    }
    return records
  }

  /** Starts watching these calls, and gives each an id. @param {Call[]} calls */
  record(calls) {
    this.calls.clear()
    return calls.map(call => {
      const { name, arguments: args, id = `call-${crypto.randomUUID()}` } = call
      this.calls.set(id, newRecord(call))
      return { id, name, arguments: args }
    })
  }

  /** The record of a call that the host is running, if we made it. @param {any} exec */
  recordOf({ callId, rootCallId }) {
    return this.calls.get(callId) ?? this.calls.get(rootCallId)?.inner
  }

  /** @param {Actor} actor */
  async #finishForeground(actor) {
    for (const child of actor.liveChildren.filter(it => it.foreground)) await this.finishTree(child)
  }

  /** Ends a child, which the host does only after its own children. @param {Actor} actor @param {string} [text] */
  async finishTree(actor, text) {
    for (const child of actor.liveChildren) await this.finishTree(child)
    await this.finish(actor, text)
  }
}
