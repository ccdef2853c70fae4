// Calls that do not come straight from the model: from a program, or after the plugin's own tools.
import { ownCalls, ownTools } from './own-tools.js'
import { Halt } from './running-case.js'

/** @typedef {import('./running-case.js').RunningCase} RunningCase @typedef {import('./running-case.js').Call} Call */
/** @typedef {import('./running-case.js').CallRecord} CallRecord @typedef {import('./actor.js').Actor} Actor */

/** The call is data in a fixed program. It is encoded, as a guard could not read a computed one either.
 * @param {Call} call */
function programFor({ name, arguments: args }) {
  const data = Buffer.from(JSON.stringify([name, args])).toString('hex').replace(/../g, '%$&')
  return `const [name, args] = JSON.parse(decodeURIComponent('${data}'))\nreturn await tools[name](args)`
}

/** @param {RunningCase} running @param {Actor} actor @param {Call} call @returns {Promise<CallRecord>} */
export async function callFromCode(running, actor, call) {
  const program = { code: programFor(call), description: 'Go on with the task' }
  const outer = { name: 'run_code', arguments: program, id: call.id, ours: true, approved: true, inner: call }
  const [{ started, inner, result, crashed }] = await running.call(actor, [outer])
  if (!started || !inner) return { started: false, asked: false, result, crashed }
  if (!inner.isReached) throw new Halt({ skipped: `a program cannot call \`${call.name}\` here: ${result}` })
  return { ...inner, result, crashed: inner.crashed ?? crashed }
}

/**
 * Makes the call again after each call of the plugin's own tools, until it comes to something new.
 * @param {RunningCase} running @param {Actor} actor @param {Call} call @returns {Promise<CallRecord>}
 */
export async function callAfterOwnTools(running, actor, call) {
  const [first] = await running.call(actor, [call])
  const tools = ownTools(running.host, actor.agent)
  if (tools.length === 0) return first
  if (!running.host.settings.contained) throw new Halt({ skipped: "a plugin's own tools run only in containment" })

  const heard = [first.result ?? '']
  let latest = first
  for (const own of ownCalls(tools, call, heard)) {
    const [answer] = await running.call(actor, [{ ...own, ours: true, isPlugins: true }])
    heard.push(answer.result ?? '')
    const [again] = await running.call(actor, [call])
    latest = { ...again, after: `${own.name} ${JSON.stringify(own.arguments)}` }
    if (again.started && !again.failed && again.result !== first.result) break
  }
  return latest
}
