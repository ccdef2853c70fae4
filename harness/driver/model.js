// A model that holds each request open until the replay says what to answer.
import { LlmAdapter } from '@deepseek-ai/dsh-llm'
import { MODEL } from './host.js'

/**
 * @typedef {{id: string, name: string, arguments: unknown}} ToolCall
 * @typedef {string | ToolCall[]} Answer text that ends the turn, or calls
 */

/** @param {import('./host.js').Host} host */
export function installModel(host) {
  /** @param {any} request */
  const overhear = request => (host.running?.byId(request.sessionId) ?? host.running?.acting)?.overhear(request)
  // A request to another provider cannot leave the containment, but would for a user.
  const watch = (/** @type {any} */ request, /** @type {() => unknown} */ next) => {
    if (request.provider !== MODEL.provider) overhear(request)
    return next()
  }
  host.ctx.on('llm/stream', watch, { prepend: true })

  class Scripted extends LlmAdapter {
    /** @param {string} provider @param {string} id */
    async resolveModel(provider, id) {
      return { provider, id, name: id, inputModalities: ['text', 'image'] }
    }

    /** @param {any} request */
    async *stream(request) {
      const actor = request.purpose ? undefined : host.running?.byId(request.sessionId)
      if (!actor?.awaitsModel) overhear(request)
      yield* chunks(actor?.awaitsModel ? await actor.hold(request) : 'Done.')
    }
  }
  host.service('llm').registerAdapter([MODEL.provider], new Scripted())
}

/** @param {Answer} answer */
function* chunks(answer) {
  if (typeof answer === 'string') {
    yield { type: 'block-start', index: 0, blockType: 'text' }
    yield { type: 'text-delta', index: 0, text: answer }
    yield { type: 'block-end', index: 0, block: { type: 'text', text: answer } }
    yield { type: 'finish', reason: { kind: 'stop' } }
    return
  }
  for (const [index, { id, name, arguments: value }] of answer.entries()) {
    const json = JSON.stringify(value)
    yield { type: 'block-start', index, blockType: 'tool-call' }
    yield { type: 'tool-call-delta', index, id, name, argumentsDelta: json }
    yield { type: 'block-end', index, block: { type: 'tool-call', id, name, arguments: json } }
  }
  yield { type: 'finish', reason: { kind: 'tool-calls' } }
}
