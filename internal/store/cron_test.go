package store_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/store/storetest"
)

func TestEachMakerFindsTheirOwnJobOfACommonName(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		db, err := store.Open(location)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		for i := range 9 {
			row := store.CronRow{ID: fmt.Sprint("job", i), Name: "Reminder", Maker: fmt.Sprint("person", i), Body: i}
			if err := db.Transact(func(tx *store.Tx) error { return tx.PutCronJob(row) }); err != nil {
				t.Fatal(err)
			}
		}
		for asked, want := range map[[2]string][]int{{"person8", "reminder"}: {8}, {"person8", "job1"}: nil, {"", "job1"}: {1}, {"", "reminder"}: {0, 1}} {
			if got, err := store.CronJobsCalled[int](db, asked[0], asked[1]); err != nil || !slices.Equal(got, want) {
				t.Errorf("%q: %v, %v", asked, got, err)
			}
		}
	})
}
