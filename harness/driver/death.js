// A plugin's stray exception ends the host. The runner must hear of it, even after the last case.
import { setTimeout } from 'node:timers/promises'

const GLANCE_MS = 50
/** As long as a guard may take to cancel. */
const MOST_GLANCES = 40

/** @param {(error: unknown) => void} tell is the last thing that runs */
export function onDeath(tell) {
  const die = (/** @type {unknown} */ error) => {
    tell(error)
    process.exit(1)
  }
  // DSH treats both as fatal, but first unloads the plugins, and a call would look denied meanwhile.
  process.prependListener('unhandledRejection', die)
  process.on('uncaughtExceptionMonitor', die)
}

/** The timers and file requests that are under way. */
export function pendingWork() {
  return process.getActiveResourcesInfo().filter(name => /^(Timeout|FSReq)/.test(name)).length
}

/** Gives what the cases left running time to go wrong. @param {number} atRest the pending work of an idle host */
export async function linger(atRest) {
  for (let glance = 0; glance < MOST_GLANCES; glance++) {
    await setTimeout(GLANCE_MS)
    if (pendingWork() <= atRest) return
  }
}
