package report

import (
	"testing"

	"github.com/ecsdeploy/ecsdeploy/internal/format/taskdef"
)

func TestHide(t *testing.T) {
	var s Secrets
	s.Add("us-east-1", "shop-web", "abcd1234", "1234wxyz", "a b&c")
	s.Keep("shop-web", "shop/web:abcd1234")
	for text, want := range map[string]string{
		"arn:aws:ecs:us-east-1:1:cluster/shop is in us-east-1": "arn:aws:ecs:us-east-1:1:cluster/shop is in ***",
		"arn:aws:s3:::bucket,token=abcd1234":                   "arn:aws:s3:::bucket,token=***",
		"shop-web:3 runs shop/web:abcd1234, with abcd1234":     "shop-web:3 runs shop/web:abcd1234, with ***",
		"shop/web:abcd1234wxyz":                                "shop/web:abcd***",
		"abcd1234wxyz abcd1234abcd1234":                        "*** ******",
		"GET /?key=a+b%26c":                                    "GET /?key=***",
		"postgres://shop:p@ss@db/shop?by=a@b":                  "postgres://shop:***@db/shop?by=a@b",
		"amqp://shop:a/b+c@mq amqp://shop:1234@mq":             "amqp://shop:***@mq amqp://shop:***@mq",
		"https://shop.example:8443/to?mail=a@b":                "https://shop.example:8443/to?mail=a@b",
		"ssh://git@example.com:22/a":                           "ssh://git@example.com:22/a",
	} {
		equal(t, want, s.Hide(text))
	}
}

func TestJSONKeepsNamesWhole(t *testing.T) {
	var s Secrets
	s.Add("eu-west-1")
	data, _ := s.JSON(map[string]string{"command": "ecsdeploy wait --region eu-west-1", "image": "eu-west-1/web", "reason": "eu-west-1/web said eu-west-1"})
	equal(t, `{
  "command": "ecsdeploy wait --region eu-west-1",
  "image": "eu-west-1/web",
  "reason": "eu-west-1/web said ***"
}
`, string(data))
}

func TestHideChanges(t *testing.T) {
	var s Secrets
	s.Add("us-east-1", "7")
	const arn = "arn:aws:ssm:us-east-1:1:parameter/db"
	for _, c := range []struct{ field, value, want string }{
		{"environment[DB_PASSWORD]", "x", "***"},
		{"environment[DB_PASSWORD]", "", ""},
		{"environment[DB_PASSWORD]", arn, arn},
		{"environment[GREETING]", "hello", "hello"},
		{"environment[PIN]", "7", "***"},
		{"environment[DB]", "postgres://shop:pw@db/shop", "postgres://shop:***@db/shop"},
		{"logConfiguration.options.apikey", "x", "***"},
		{"logConfiguration.options.Host", "logs", "logs"},
		{"secrets[DB_PASSWORD]", "/shop/db", "/shop/db"},
		{"secrets[DB]", arn, arn},
		{"command", `["--in", "us-east-1"]`, "***"},
		{"memory", "768", "768"},
		{"image", "us-east-1/web:7", "us-east-1/web:7"},
	} {
		hidden := s.HideChanges([]taskdef.Change{{Path: "containerDefinitions[app]." + c.field, To: c.value, Kind: taskdef.Added}})[0]
		equal(t, c.field+": "+c.want, c.field+": "+hidden.From+hidden.To)
	}
}
