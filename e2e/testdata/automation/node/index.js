module.exports = require("./site.js")();
