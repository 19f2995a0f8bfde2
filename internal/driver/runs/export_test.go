package runs

var SkimFile = skimFile
