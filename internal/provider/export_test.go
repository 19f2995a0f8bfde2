package provider

func (api API) KeyEnvs() []string { return api.keyEnvs }
