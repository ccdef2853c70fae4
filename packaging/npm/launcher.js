#!/usr/bin/env node
// Starts the program for this machine, which npm has installed as a package of its own.
import { spawn } from 'node:child_process'
import { createRequire } from 'node:module'
import { constants } from 'node:os'

const isWindows = process.platform === 'win32'
const packageName = `dsh-conform-${process.platform}-${process.arch}`

/** Node's own status for an error is 1, which would say that a plugin failed.
 * @param {string} message @returns {never} */
function giveUp(message) {
  console.error(`error: ${message}`)
  process.exit(2)
}

function findProgram() {
  try {
    return createRequire(import.meta.url).resolve(`${packageName}/dsh-conform${isWindows ? '.exe' : ''}`)
  } catch {
    return giveUp(`the package ${packageName} is not installed. Install it too, or build dsh-conform with cargo`)
  }
}

const program = spawn(findProgram(), process.argv.slice(2), { stdio: 'inherit' })
program.on('error', error => giveUp(`cannot start the program of ${packageName}: ${error.message}`))
program.on('exit', (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : (status ?? 2)))

// The program cleans up after a signal, so wait for it. On Windows the console tells it directly,
// and `kill` would end it at once.
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK'])) {
  process.on(signal, () => isWindows || program.kill(signal))
}
