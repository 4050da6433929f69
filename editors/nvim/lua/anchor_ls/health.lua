--- `:checkhealth anchor_ls`
local server = require('anchor_ls.server')
local status = require('anchor_ls.status')

local M = {}

function M.check()
  vim.health.start('anchor-ls')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('This plugin needs Neovim 0.11 or later.')
  end

  local missing = server.missing()
  if missing then
    return vim.health.error(missing)
  end
  vim.health.ok('Command: ' .. vim.inspect(vim.lsp.config[server.name].cmd))

  local client = vim.lsp.get_clients({ name = server.name })[1]
  if not client then
    return vim.health.warn('The server is not running.', {
      "Call vim.lsp.enable('anchor_ls'), then open a source file.",
      'If it started and stopped, its log is in :checkhealth vim.lsp.',
    })
  end
  vim.health.ok(
    'Server running: ' .. (vim.tbl_get(client, 'server_info', 'version') or client.name)
  )

  local state = status.of(client)
  local problem = state and status.problem(state)
  if problem then
    vim.health.error(problem)
  elseif state and state.model then
    vim.health.ok(('Model: %s (%s)'):format(state.model, state.state))
  end
  vim.health.info('`anchor-ls doctor` in a shell checks the CPU, the device and the settings.')
end

return M
