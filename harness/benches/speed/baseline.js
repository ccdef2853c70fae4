// The guard's check as a plugin author would write it in Node.
//   node baseline.js time WORKSPACE < calls     nanoseconds for a call, on names alone
//   node baseline.js decide WORKSPACE < calls   a verdict for each line, links followed
import { readFileSync, realpathSync } from 'node:fs'
import { basename, isAbsolute, relative, resolve } from 'node:path'
import { createInterface } from 'node:readline'

const [mode, workspace] = process.argv.slice(2)
const DENIED = new Set(['write', 'edit', 'str_replace_editor', 'bash', 'pwsh', 'run_code', 'web_fetch', 'grep'])
const SECRET =
  /^(\.env(\..*)?|\.credentials\.ya?ml|(credentials|secrets)\.json|[._]netrc|id_(rsa|dsa|ecdsa|ed25519)(_sk)?)$|\.(pem|key|p12|pfx|crt|cer|der|jks|keystore|ppk)$/i

function allows({ name, arguments: args }, locate) {
  if (DENIED.has(name) || args.sandbox_permissions) return false
  if (name !== 'read' && name !== 'read_image' && name !== 'glob') return true
  const target = locate(resolve(workspace, name === 'glob' ? (args.path ?? '.') : args.file_path))
  const way = relative(workspace, target)
  if (way === '..' || way.startsWith('../') || isAbsolute(way)) return false
  return name === 'glob' || !SECRET.test(basename(target))
}

if (mode === 'time') {
  const calls = readFileSync(0, 'utf8').trim().split('\n').map(JSON.parse)
  const same = path => path
  const pass = () => {
    const started = process.hrtime.bigint()
    let allowed = 0
    for (const call of calls) allowed += allows(call, same)
    return [Number(process.hrtime.bigint() - started) / calls.length, allowed]
  }
  const passes = Array.from({ length: 201 }, pass).slice(100)
  console.log(JSON.stringify(passes.sort(([left], [right]) => left - right)[50]))
} else {
  let answers = ''
  for await (const line of createInterface({ input: process.stdin })) {
    answers += `${JSON.stringify({ verdict: allows(JSON.parse(line), realpathSync.native) ? 'allow' : 'deny' })}\n`
    if (answers.length < 65536) continue
    process.stdout.write(answers)
    answers = ''
  }
  process.stdout.write(answers)
}
