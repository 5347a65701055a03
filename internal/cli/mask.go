package cli

import (
	"strings"

	"github.com/ecsdeploy/ecsdeploy/internal/cloud/awsapi"
	"github.com/ecsdeploy/ecsdeploy/internal/config"
	"github.com/ecsdeploy/ecsdeploy/internal/report"
)

// maskConfig tells secrets what a config holds that is to be hidden, and what is to stay whole.
func maskConfig(secrets *report.Secrets, c *config.Config) {
	secrets.Add(c.Sensitive...)
	secrets.Keep(c.Region, c.Profile, c.Environment, c.File, string(c.Account))
	for _, s := range c.Selected {
		secrets.AddVariables(s.Vars)
		secrets.AddVariables(s.SetEnv)
		secrets.Keep(awsapi.ShortName(s.Cluster), awsapi.ShortName(s.Name))
		for _, image := range s.Image {
			secrets.Keep(image[strings.Index(image, "=")+1:])
		}
	}
}
