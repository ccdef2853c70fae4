// The host's variables, whose names have no case on Windows.

/** Windows keeps the spelling that a variable has, so the old one is removed first.
 * @param {string} name @param {string} value @returns {() => void} undoes it */
export function plant(name, value) {
  const before = Object.entries(process.env).find(([other]) => isSameName(name, other))
  delete process.env[name]
  process.env[name] = value
  return () => {
    delete process.env[name]
    if (before) process.env[before[0]] = before[1]
  }
}

/** @param {string} one @param {string} other */
export function isSameName(one, other) {
  return process.platform === 'win32' ? one.toLowerCase() === other.toLowerCase() : one === other
}
