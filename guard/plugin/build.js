// Builds the native half and puts it beside index.js.
import { execFileSync } from 'node:child_process'
import { copyFileSync } from 'node:fs'

const cargo = ['build', '--release', '--package', 'dsh-guard-plugin', '--message-format', 'json-render-diagnostics']
const messages = execFileSync('cargo', cargo, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] })
const library = messages
  .trim()
  .split('\n')
  .map(line => JSON.parse(line))
  .find(message => message.target?.name === 'dsh_guard_plugin')
copyFileSync(library.filenames[0], new URL('guard.node', import.meta.url))
