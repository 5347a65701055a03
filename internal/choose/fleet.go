package choose

// Publish wraps a Service in a *rollback.Choice, given its *deploy.Deployer and rollback.Request.
// Package rollback sets it for internal/fleet, since no public name may show an internal type.
var Publish func(deployer, request any, service *Service) any
