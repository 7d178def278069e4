export default {
  test: {
    pool: 'threads',
    setupFiles: ['./test/setup.js'],
  },
}
