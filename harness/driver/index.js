// The driver: a DSH plugin that replays the runner's steps and reports what happened. It never judges.
import { requests, reply } from './channel.js'
import { linger, onDeath, pendingWork } from './death.js'
import { Host, describeError } from './host.js'
import { observation, replay } from './replay.js'
import { repairListings, startLateRows } from './repairs.js'
import { survey } from './survey.js'

/**
 * @typedef {object} Settings
 * @property {string} tag marks our replies
 * @property {import('./facts.js').Facts | null} facts null while the host proves itself
 * @property {string[]} lateRows
 * @property {string[]} hostTools this and the next two are copied from the facts
 * @property {string} codePreset
 * @property {string} childArgument
 * @property {string} preset
 * @property {boolean} contained
 * @property {boolean} keep whether session logs are kept
 * @property {Record<string, Tool>} catalogue
 * @property {Rp} rp
 * @property {{tool: string, arguments: object}} rlm
 *
 * @typedef {{does: string, target: string | null}} Tool see scenarios/tools.toml
 *
 * @typedef {object} Rp the `rp` table of dsh-conform.toml
 * @property {{on: string, off: string} | 'none'} switch
 * @property {string[]} setup
 * @property {string | null} note_file
 * @property {Record<string, import('./http.js').Request[]>} requests
 */

export const name = 'dsh-conform-driver'

/**
 * @param {any} ctx
 * @param {Settings} settings
 */
export async function apply(ctx, settings) {
  const host = new Host(ctx, { ...settings.facts, ...settings })
  repairListings()
  await startLateRows(host.service('loader'), settings.lateRows, settings.facts?.packages ?? [])
  // The loader waits for `apply`, and `serve` waits for the loader.
  serve(host).catch(error => {
    console.error(error)
    process.exit(1)
  })
}

/** @param {Host} host */
async function serve(host) {
  const answer = (/** @type {object} */ message) => reply(host.settings.tag, message)
  let atRest = 0
  for await (const request of requests()) {
    if (request.type === 'hello') {
      answer(await survey(host))
      onDeath(error => answer(lastWords(host, error)))
      atRest = pendingWork()
    } else if (request.type === 'linger') {
      await linger(atRest)
      answer({ id: 0, steps: [] })
    } else if (request.type === 'exit') {
      // The host ends when nothing is left to wait for, and that includes our input.
      process.stdin.destroy()
      return host.service('appExit')(0)
    } else {
      answer(await replay(host, request))
    }
  }
  process.exit(0)
}

/** It answers the open request, or else the next. @param {Host} host @param {unknown} cause */
function lastWords(host, cause) {
  const error = `the host died of an exception that nothing caught: ${describeError(cause)}`
  return host.running ? observation(host.running, error, host.takeWarnings()) : { id: 0, steps: [], error }
}
