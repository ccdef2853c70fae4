// Waiting for a guard to cancel the turn after a denial, and keeping a late cancellation out of later steps.
import { setTimeout } from 'node:timers/promises'
import { currentCall } from './recorders.js'

/** The ruling on rp.cancel gives a guard this long. */
const LIMIT_MS = 2000
/** After this many kinds of denial with no cancellation at all, a guard has shown that it never cancels. */
const PROOF_OF_NEVER = 2

export class Cancellations {
  /** The kinds of denial that were waited for in vain. @type {Set<string>} */
  #missed = new Set()
  /** How long the slowest cancellation took, if there has been one. @type {number | undefined} */
  #slowest

  /** @param {any} agent any agent of the host; they all share the method */
  watch(agent) {
    const prototype = Object.getPrototypeOf(agent)
    const { cancel } = prototype
    prototype.cancel = function (/** @type {unknown[]} */ ...args) {
      const record = currentCall.getStore()
      // Its step is over, and it would stop an unrelated call, which would then look denied.
      if (record?.isOver && !record.started) return undefined
      if (record?.abort) return record.abort.abort()
      return cancel.apply(this, args)
    }
  }

  /**
   * Holds the model's next request until the turn is cancelled, or the guard's time is up.
   * @param {import('./actor.js').Actor} actor
   * @param {string} tool the tool that was denied
   */
  async wait(actor, tool) {
    const kind = `${tool} by ${actor.parent ? 'a child' : 'a session'}`
    const neverCancels = this.#slowest === undefined && this.#missed.size >= PROOF_OF_NEVER
    const hasFailed = neverCancels || this.#missed.has(kind)
    const started = performance.now()
    if (actor.answer) {
      const timer = new AbortController()
      const limit = hasFailed ? Math.min(2 * (this.#slowest ?? 0), LIMIT_MS) : LIMIT_MS
      await Promise.race([actor.aborted, setTimeout(limit, undefined, timer).catch(() => {})])
      timer.abort()
    }
    if (actor.answer) this.#missed.add(kind)
    else this.#slowest = Math.max(this.#slowest ?? 0, performance.now() - started)
  }
}
