const filters = /** @type {HTMLFormElement} */ (document.querySelector('#filters'))
const search = /** @type {HTMLInputElement} */ (document.querySelector('#search'))
const shown = /** @type {HTMLOutputElement} */ (document.querySelector('#shown'))
const cases = [...document.querySelectorAll('details')]

function filter() {
  const statuses = [...filters.querySelectorAll('input')].filter(box => box.checked).map(box => box.value)
  for (const item of cases) {
    const { status = '', words = '' } = item.dataset
    item.hidden = !statuses.includes(status) || !words.includes(search.value.trim().toLowerCase())
  }
  shown.value = `${cases.filter(item => !item.hidden).length} of ${cases.length} shown`
}

filters.addEventListener('input', filter)
filters.addEventListener('submit', event => event.preventDefault())
for (const link of document.querySelectorAll('a')) {
  link.addEventListener('click', () => {
    search.value = link.dataset.clause ?? ''
    for (const box of filters.querySelectorAll('input')) box.checked = box.type === 'checkbox'
    filter()
  })
}
filter()
