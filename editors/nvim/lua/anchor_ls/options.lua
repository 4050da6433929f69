--- The client's own options. Everything about the model is a server setting.

---@class anchor_ls.Options
---@field auto_suggest boolean Suggest after a pause in typing.
---@field default_keys boolean Map the default keys.
local defaults = { auto_suggest = true, default_keys = true }

--- Read at each use, so that a change takes effect at once.
---@return anchor_ls.Options
return function()
  return vim.tbl_extend('force', defaults, vim.g.anchor_ls or {}, vim.b.anchor_ls or {})
end
