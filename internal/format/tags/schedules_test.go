package tags

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const scheduledService = "shop/web"

func TestTheStoredRecordOfSchedules(t *testing.T) {
	def := &definition{Family: aws.String("web")}
	record := map[string][]string{"rule:jobs/nightly@task": {"web:2", "web:3"}, "schedule:cleanup": {"cleanup:1", "cleanup:2"}}

	stored, err := ForSchedules(def, "web:3", scheduledService, record)

	const key, value = "ecsdeploy:schedules:97375646b1de:0", "rule:jobs/nightly@task=web:2+self schedule:cleanup=cleanup:1+cleanup:2"
	if err != nil || len(stored) != 1 || *stored[0].Key != key || *stored[0].Value != value {
		t.Fatalf("got %s = %s, %v", *stored[0].Key, *stored[0].Value, err)
	}
	Stamp(def, stored...)
	if got := Schedules(def, "web:3", scheduledService); !reflect.DeepEqual(got, record) {
		t.Errorf("read back %v", got)
	}
	if got := Schedules(def, "web:9", scheduledService)["rule:jobs/nightly@task"]; got[1] != "web:9" {
		t.Errorf("a copy's trail is %v", got)
	}
	if got := Schedules(def, "web:3", scheduledService+"2"); len(got) > 0 {
		t.Errorf("another service reads %v", got)
	}
}

func TestTheStoredListOfUnjudgedTasks(t *testing.T) {
	def := &definition{Family: aws.String("cleanup")}
	Stamp(def, New("ecsdeploy:scheduled:unjudged", "fefa 150d"))
	for task, want := range map[string]bool{"rule:jobs/nightly@task": true, "schedule:cleanup": true, "schedule:report": false} {
		if HasUnjudged(def, task) != want {
			t.Errorf("%s is listed: %t", task, !want)
		}
	}
}

func TestALongRecordTakesSeveralTags(t *testing.T) {
	def := &definition{Family: aws.String("web")}
	for _, tasks := range []int{100, 2, 500} {
		record := map[string][]string{}
		for i := range tasks {
			record[fmt.Sprint("rule:nightly-report-", i, "@task")] = []string{"web:2", "web:3"}
		}
		stored, err := ForSchedules(def, "web:3", scheduledService, record)
		if (err != nil) != (tasks == 500) {
			t.Fatalf("%d tasks: %v", tasks, err)
		}
		if Stamp(def, stored...); err == nil && !reflect.DeepEqual(Schedules(def, "web:3", scheduledService), record) {
			t.Errorf("%d tasks do not read back", tasks)
		}
	}
}
